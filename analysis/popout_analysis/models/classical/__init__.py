"""The models that need no trained weights.

Pramod and Arun give no parameters for theirs, so these are reimplementations: `source` names
where a method comes from, and `settings` are Popout's.
"""

from popout_analysis.models.classical import boundary, cortex, features, pixels, statistics
from popout_analysis.models.classical.model import ClassicalModel

__all__ = ["MODELS"]

_BANK = (
    ClassicalModel(
        name="pixels",
        family="pixels",
        source="Summed squared error",
        settings="luma; the Euclidean distance is the error's root",
        describe=pixels.luma,
    ),
    ClassicalModel(
        name="coarse-footprint",
        family="pixels",
        source="Sripati & Olson 2010",
        settings="absolute contrast, centred on its mass, sum 1, blurred with σ = 7 px",
        describe=pixels.coarse_footprint,
    ),
    ClassicalModel(
        name="curvature-scale-space",
        family="boundary",
        source="Mokhtarian & Mackworth 1992",
        settings="128 points; share of 24 scales at which each is concave; best starting point",
        describe=boundary.curvature_scale_space,
        compare=boundary.best_aligned,
    ),
    ClassicalModel(
        name="curvature-length",
        family="boundary",
        source="Curvature against arc length",
        settings="128 points, smoothed over 2; best starting point",
        describe=boundary.curvature_length,
        compare=boundary.best_aligned,
    ),
    ClassicalModel(
        name="tangent-angle-length",
        family="boundary",
        source="Zahn & Roskies 1972",
        settings="128 points, smoothed over 1; absolute direction; best starting point",
        describe=boundary.tangent_angle_length,
        compare=boundary.best_aligned,
    ),
    ClassicalModel(
        name="fourier-descriptors",
        family="boundary",
        source="Granlund 1972",
        settings="amplitudes of harmonics ±1 to ±16, at unit length",
        describe=boundary.fourier_descriptors,
    ),
    ClassicalModel(
        name="hu-moments",
        family="boundary",
        source="Hu 1962, through scikit-image",
        settings="seven invariants of the filled outline, each rooted by its degree",
        describe=boundary.hu_moments,
    ),
    ClassicalModel(
        name="gabor",
        family="features",
        source="Lades and others 1993, with scikit-image's filters",
        settings="magnitudes at 5 wavelengths (6-24 px) x 8 orientations on a 10 x 10 grid",
        describe=features.gabor_jets,
    ),
    ClassicalModel(
        name="geometric-blur",
        family="features",
        source="Berg & Malik 2001",
        settings="64 edge points; 4 orientations; rings to 32 px, σ = 1 + r/4; nearest descriptor",
        describe=features.geometric_blur,
        compare=features.nearest_descriptors,
    ),
    ClassicalModel(
        name="sift",
        family="features",
        source="Lowe 2004, through scikit-image",
        settings="contrast threshold 0.03; the 64 largest keypoints; nearest descriptor",
        describe=features.sift,
        compare=features.nearest_descriptors,
    ),
    ClassicalModel(
        name="hog",
        family="features",
        source="Dalal & Triggs 2005, through scikit-image",
        settings="9 orientations, 14 px cells, 2 x 2 blocks, L2-Hys",
        describe=features.hog,
    ),
    ClassicalModel(
        name="gist",
        family="features",
        source="Oliva & Torralba 2001",
        settings="local contrast; 4 wavelengths (3-24 px) x 8 orientations; 4 x 4 grid",
        describe=features.gist,
    ),
    ClassicalModel(
        name="fourier-power",
        family="statistics",
        source="Power spectrum",
        settings="root of the power of the contrast, at every frequency",
        describe=statistics.fourier_power,
    ),
    ClassicalModel(
        name="ssim",
        family="statistics",
        source="Wang and others 2004, through scikit-image",
        settings="1 - mean SSIM of luma; uniform 7 px window",
        describe=pixels.luma,
        compare=statistics.structural_dissimilarity,
    ),
    ClassicalModel(
        name="portilla-simoncelli",
        family="statistics",
        source="Portilla & Simoncelli 2000, through plenoptic",
        settings="3 scales, 4 orientations, 7 px neighbourhood; asinh of each statistic",
        describe=statistics.portilla_simoncelli,
    ),
    ClassicalModel(
        name="local-binary-patterns",
        family="statistics",
        source="Ojala and others 2002, through scikit-image",
        settings="uniform patterns of 8 points at radii 1, 2 and 4 px; roots of the shares",
        describe=statistics.local_binary_patterns,
    ),
    ClassicalModel(
        name="colour-histogram",
        family="statistics",
        source="Swain & Ballard 1991",
        settings="5 x 5 x 5 soft RGB bins; roots of the shares",
        describe=statistics.colour_histogram,
    ),
    ClassicalModel(
        name="v1",
        family="networks",
        source="Pinto, Cox & DiCarlo 2008",
        settings="4 wavelengths x 8 orientations x on and off; 14 x 14 grid; normalised in and out",
        describe=cortex.v1,
    ),
    ClassicalModel(
        name="hmax",
        family="networks",
        source="Riesenhuber & Poggio 1999",
        settings="S1 bars of 7-29 px at 4 orientations; 4 bands; the 256 C2 units",
        describe=cortex.hmax,
    ),
)

MODELS = {model.name: model for model in _BANK}
