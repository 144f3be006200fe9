"""Table 1's layout, on concepts learned from Pascal VOC 2007 and sought in MSRC."""

from benchmarks.methods import METHODS, PAGE, measure, parse
from benchmarks.run import mean
from benchmarks.shifts import SEEDS
from benchmarks.suite import CONCEPTS, cases
from benchmarks.tables import publish

# The paper's average F-measure and size on TrecVid, as published.
PUBLISHED = {
    "SVM": (0.38, 667),
    "SF": (0.46, 211),
    "T-SVM": (0.50, 615),
    "DASVM": (0.48, 383),
    "DASF": (0.54, 113),
}


def main():
    results = measure(METHODS, cases("concepts", SEEDS), parse(__doc__))
    concepts = [str(number + 1) for number in range(CONCEPTS)]
    columns = [*({"name": concept} for concept in concepts), {}]
    rows = []
    for name, each in results.items():
        score, size = PUBLISHED.get(name, (None, ""))
        scores = [f"{mean(each, **where) / 100:.2f}" for where in columns]
        rows.append([f"**{name}**", *scores, f"{score:.2f}" if score else ""])
        rows.append(["Size", *(f"{mean(each, 'size', **where):.0f}" for where in columns), size])
    publish(PAGE, "concepts", ["Concept", *concepts, "Mean", "Published, on TrecVid"], rows)


if __name__ == "__main__":
    main()
