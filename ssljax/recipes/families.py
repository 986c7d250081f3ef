"""The names of the methods that the presets treat alike."""

ROUNDS = ("self_training", "percentile_self_training", "gmm_self_training", "co_training")
LONG_TAIL = ("debiaspl", "adsh", "crest", "darp")
MATCHING = (
    *("balanced_match", "fixmatch", "flexmatch", "freematch", "softmatch"),
    *("uda", "adamatch", "dash", "defixmatch", "simmatch"),
    *LONG_TAIL,
)
CONSISTENCY = ("pi", "temporal_ensembling", "pseudo_label", "mean_teacher", "vat", "mixmatch")
