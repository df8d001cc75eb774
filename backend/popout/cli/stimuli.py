"""`popout stimuli`: drawing, distorting and rendering stimulus sets."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from popout.cli.options import with_options
from popout.cli.progress import progress_bar
from popout_stimuli.distortions import DistortionOptions, write_distorted
from popout_stimuli.errors import InputError
from popout_stimuli.images import encode_png, parse_colour
from popout_stimuli.masks import noise_mask
from popout_stimuli.output import check_replaceable, write_whole
from popout_stimuli.render import CONTACT_SHEET, RotationOptions, mesh_objects, render_rotations
from popout_stimuli.render.objects import CATEGORIES, builtin_objects
from popout_stimuli.render.objects.variant import VARIANTS
from popout_stimuli.sets import StimulusSet
from popout_stimuli.two_part import COLUMNS, TwoPartOptions, two_part_set

app = typer.Typer()

Out = Annotated[Path, typer.Option(help="Folder to write to.", file_okay=False)]


@app.command("two-part")
@with_options(options=TwoPartOptions)
def two_part(out: Out, options: TwoPartOptions) -> None:
    """Draw 49 objects: seven parts at either end of a stem."""
    check_replaceable(out, COLUMNS)
    stimuli = two_part_set(options)
    stimuli.save(out)
    typer.echo(f"Wrote {len(stimuli)} images and items.csv to {out}.")


@app.command()
def masks(
    out: Out,
    count: Annotated[int, typer.Option(help="Number of masks.", min=1, max=10_000)] = 20,
    size_px: Annotated[int, typer.Option(help="Side of each mask, in pixels.")] = 224,
    seed: Annotated[int, typer.Option(help="The same seed gives the same masks.", min=0)] = 0,
) -> None:
    """Draw coloured 1/f noise masks."""
    rng = np.random.default_rng(seed)
    for number in range(1, count + 1):
        mask = encode_png(Image.fromarray(noise_mask(rng, size_px)))
        write_whole(out / f"mask_{number:04}.png", mask)
    typer.echo(f"Wrote {count} masks to {out}.")


@app.command()
@with_options(options=DistortionOptions)
def distort(
    images: Annotated[Path, typer.Argument(help="Folder of images, with their items.csv if any.")],
    out: Out,
    options: DistortionOptions,
    background: Annotated[
        str | None,
        typer.Option(help="The colour behind the images. By default, that along their borders."),
    ] = None,
) -> None:
    """Make each image at every combination of the levels of contrast, noise, blur and more."""
    if out.resolve().is_relative_to(images.resolve()):
        raise InputError(
            f"{out} would mix the versions with their originals. Choose a folder outside {images}."
        )
    source = StimulusSet.from_folder(
        images, background=parse_colour(background) if background else None
    )
    with progress_bar("Distorting") as show:
        count = write_distorted(
            source,
            out,
            options,
            lambda done, total: show(done / total, f"{done:,} of {total:,} images"),
        )
    typer.echo(f"Wrote {count:,} images and items.csv to {out}.")


@app.command()
@with_options(options=RotationOptions)
def rotate(
    out: Out,
    options: RotationOptions,
    meshes: Annotated[
        Path | None,
        typer.Argument(help="Folder of <category>/<mesh> files. Default: the built-in objects."),
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(help="Table of each mesh's front and up. Default: MESHES/manifest.csv."),
    ] = None,
    backgrounds: Annotated[
        Path | None, typer.Option(help="Folder of pictures to use in place of the plain ground.")
    ] = None,
    category: Annotated[
        list[str] | None, typer.Option(help="A built-in category to render. Default: all 16.")
    ] = None,
    variants: Annotated[int, typer.Option(help="Built-in objects in each category.")] = VARIANTS,
) -> None:
    """Render 3D objects at each rotation. Run it again to resume."""
    if meshes is None and manifest is not None:
        raise InputError("--manifest describes a folder of meshes, and none was given.")
    if meshes is not None and (category or variants != VARIANTS):
        raise InputError("--category and --variants choose among the built-in objects, not meshes.")
    solids = (
        mesh_objects(meshes, manifest)
        if meshes
        else builtin_objects(category or CATEGORIES, variants)
    )
    scenery = StimulusSet.from_folder(backgrounds) if backgrounds else None
    with progress_bar("Rendering") as show:
        report = render_rotations(
            solids,
            out,
            options,
            backgrounds=scenery,
            progress=lambda done, total: show(done / total, f"{done:,} of {total:,} images"),
        )
    if report.rendered or report.reused:
        kept = f" Another {report.reused:,} were already there." if report.reused else ""
        typer.echo(f"Rendered {report.rendered:,} images into {out}.{kept}")
        typer.echo(f"Check which way each object faces in {out / CONTACT_SHEET}.")
    if report.errors:
        summary = f"{len(report.errors)} of {len(solids)} objects were left out:"
        raise InputError("\n".join([summary, *report.errors]))
