"""Draw each method on the paper's toy problem, moons whose target is turned."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from benchmarks.methods import FIVE, METHODS, NAMES
from benchmarks.shifts import DEFAULT
from benchmarks.suite import Case
from benchmarks.tables import ROOT

PICTURED = Case("moons", "moons", "30", 0)
COLOURS = np.array(["#0072b2", "#d55e00"])
REACH = 2.0


def draw(axes, name, make, task):
    """One method's boundary and landmarks, and its pairs if it has any."""
    model = make().fit(task.X_source, task.y_source, X_target=task.X_target)
    x, y = np.meshgrid(*[np.linspace(-REACH, REACH, 250)] * 2)
    scores = model.decision_function(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    axes.contourf(x, y, scores, [-np.inf, 0, np.inf], colors=COLOURS, alpha=0.1)
    axes.contour(x, y, scores, [0], colors="black", linewidths=1)
    axes.scatter(*task.X_source.T, s=7, c=COLOURS[task.y_source], label="Source, by class")
    axes.scatter(*task.X_target.T, s=9, c="0.35", marker="x", lw=0.6, label="Target")
    axes.scatter(*model.landmarks_.T, s=70, fc="none", ec="black", lw=1.2, label="Landmark")
    if hasattr(model, "history_"):
        source, target = model.history_[model.n_iter_ - 1].pairs.T
        ends = np.stack([task.X_source[source], task.X_target[target]], axis=1)
        axes.add_collection(LineCollection(ends, colors="#009e73", lw=0.6, label="Pair"))
    accuracy = task.score(model.predict(task.X_test))
    title = f"{name}: {accuracy:.0f}%, {model.n_landmarks_} landmarks"
    axes.set(title=title, xticks=[], yticks=[], aspect="equal")
    axes.set(xlim=(-REACH, REACH), ylim=(-0.8 * REACH, 0.8 * REACH))


def picture(methods):
    figure, task, legend = Figure(figsize=(11, 7.2), layout="constrained"), PICTURED.load(), {}
    for place, (name, make) in enumerate(methods.items(), start=1):
        axes = figure.add_subplot(2, 3, place)
        draw(axes, name, make, task)
        handles, labels = axes.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(ROOT / "docs/images/moons.png", dpi=100)


if __name__ == "__main__":
    picture({NAMES[method]: METHODS[method] for method in FIVE} | {"Default": DEFAULT})
