"""Ten lessons, each one idea with two or three controls."""

from tensorviz.dashboard.lessons import factorizing, moments, solving

LESSONS = (
    factorizing.BUILDING,
    factorizing.UNMIXING,
    factorizing.MAZE,
    solving.STEPS,
    solving.SKETCHING,
    solving.LOSSES,
    moments.SYMMETRY,
    moments.MEANS,
    moments.RACE,
    factorizing.COMPRESSION,
)
