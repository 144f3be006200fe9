"""Every choice that the default method makes. One set serves all data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """An ablation replaces some of these. A Gaussian's `gamma` is over the median distance."""

    # --- Which models to make. Batches share one source-only model, so each skips its own.

    adapt: bool = True
    source_only: bool = True

    # --- Rows

    # A cell is an outlier if it lies this many times its column's usual range outside that range.
    fence: float = 5.0
    # Rows of each domain in a subsample. Its cost is cubic in this, and its gain slight.
    subsample_rows: int = 1000
    # Rows that a tree, or the final model, learns from. More cost time and add little.
    most_rows: int = 20_000
    # Wider rows stay sparse, and their landmarks stay where they are.
    dense_columns: int = 2000
    # Rows that it takes to say anything of a class or a source: its mean, or its clusters.
    group_rows: int = 10
    # A source, or a candidate in later subsamples, with much less weight is not worth its time.
    least_weight: float = 0.1

    # --- The source-only model

    learners: tuple[str, ...] = ("forest", "extra trees", "logistic", "kernel ridge", "boosting")
    trees: int = 100
    # Each tree goes without one fold, so more of them leave it more rows to learn from.
    tree_folds: int = 5
    # True labels bear narrower kernels and lighter ridges than pseudo-labels do.
    source_gammas: tuple[float, ...] = (0.5, 2.0, 6.0)
    source_ridges: tuple[float, ...] = (0.01, 0.1, 1.0)
    # Each step of EM moves the class priors by at most the change in mean prediction. A strong
    # classifier needs few steps, and a weak one would run away with more.
    prior_steps: int = 5

    # --- The shift

    # Standard deviations of sampling noise at which a shift starts to count, and counts in full.
    # The statistic's tail is as heavy as a chi-squared one, so 3 is still within chance.
    significance: tuple[float, float] = (3.0, 6.0)
    # The same for the share of the gap that class proportions leave unexplained.
    unexplained: tuple[float, float] = (0.3, 0.6)
    # The misfit at which "the measurements moved" has half of the weight.
    half_misfit: float = 0.17
    # Of that half, the share of a plain offset, which hedges self-training.
    offset_share: float = 0.15
    # Of the other half, the share of self-training if the source's classes are fully apart.
    cluster_share: float = 0.7
    # If adapting moves less than this share of the beliefs, the source-only model is kept as it is.
    least_change: float = 0.01
    # How far a row is from the source, in spreads of such distances, to start to lose its
    # confidence, and to have none left.
    novel: tuple[float, float] = (2.5, 8.0)

    # --- Self-training

    # Views and gammas: nearly linear kernels, and ones that follow clusters.
    spaces: tuple[tuple[str, float], ...] = (("given", 0.5), ("centred", 2.0), ("whitened", 2.0))
    # Those that are tried with the predicted class priors, which moving the means would undo.
    unaligned_spaces: tuple[tuple[str, float], ...] = (("given", 0.5), ("weighted", 1.0))
    # As a share of the variance, for kernel ridge and for whitening. Pseudo-labels are noisy.
    ridge: float = 0.3
    # Each round trains on more of the target, and the last two on all of it.
    rounds: int = 7
    # How firmly beliefs are rescaled to the class priors, from 0 to 1.
    prior_strength: float = 0.7
    # A lead of this much in ridge score, on labels of 0 and 1, is a factor e in belief.
    temperature: float = 0.1
    # A candidate's weight grows by e with each 5 points: validation is too noisy to pick one.
    validation_step: float = 0.05
    # Enough neighbours to join a cluster up, and few enough not to bridge two.
    neighbours: int = 10
    # Each pass makes neighbours agree more, which lets the next reach farther.
    smoothings: int = 3

    # --- Target labels

    # The grid that their evidence is averaged over: how far a correction spreads along the graph,
    # how large it is, and how noisy a label is.
    reaches: tuple[float, ...] = (0.9, 0.998)
    amplitudes: tuple[float, ...] = (0.01, 0.1, 0.6)
    noises: tuple[float, ...] = (0.03, 0.1, 0.3, 0.6)
    # To retrained learners a label weighs this share of the source, and all at most the whole.
    label_share: float = 0.02
    # Dirichlet's prior on the weights of the label-free, spread, sharpened, relabelled and
    # retrained beliefs: their ratios, and the labels that it is worth.
    label_priors: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0, 2.0)
    concentration: float = 3.0
    # The prior deviations of the log of the temperature, and of each class's offset.
    recalibration: tuple[float, float] = (0.3, 0.7)
    # The share of those priors, but for the label-free one, that is left if there is no shift.
    unshifted: float = 0.15
    # The labels that it takes for the retrained learners to half make up for not adapting.
    prior_labels: float = 30.0

    # --- The landmark model

    # The weight of a source row beside a target row, where the domains are alike.
    source_weight: float = 0.3
    # Clusters of each class. The linear program takes the fine ones only where it needs them.
    levels: tuple[int, ...] = (1, 4, 16, 64)
    # Landmarks are chosen under a Gaussian that tells them apart, yet leaves no gaps between them.
    gamma_range: tuple[float, float] = (1.0, 8.0)
    # Lambda's path, from a landmark or two a class to nearly all that help.
    penalties: tuple[float, ...] = (0.8, 0.4, 0.2, 0.1, 0.05, 0.025, 0.012, 0.006, 0.003)
    # The cross-entropy that a landmark must save to be kept, on a subsample's worth of rows.
    price: float = 0.002
    # The penalty on squared parameters. Beliefs are smooth already, so it is light.
    shrinkage: float = 0.03
    # Steps of L-BFGS for the final coefficients; rough ones take a quarter as many.
    steps: int = 120

    # --- Regression

    # Each learner is fitted without each fold, which gives both its held-out errors and an average.
    value_folds: int = 4
    # A learner's weight falls by e as its RMS error rises by this share of the best.
    error_step: float = 0.25
    # Boosting is slow on wide rows, so it sees only this many columns: those the trees use most.
    boosted_columns: int = 64
    # How far the mean must move in the typical direction, in standard deviations, to start to
    # show a new instrument, and to show it in full. Other samples seldom move it by more than 1.
    instrument_ratio: tuple[float, float] = (2.0, 4.0)
    # The ratio between the spreads of the domains' predictions that starts to show other samples.
    spread_ratio: tuple[float, float] = (1.25, 1.6)
    # Under a shift, an interval grows by this many standard deviations of the learners' values.
    disagreement: float = 2.5
    # As `price`. It is lower since landmarks are judged before they move.
    value_price: float = 0.001
