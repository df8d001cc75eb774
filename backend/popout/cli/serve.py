"""`popout serve` and `popout demo`."""

from contextlib import closing, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from popout.cli.accounts import DataDir
from popout.importing import importing

Port = Annotated[int, typer.Option(help="The port to listen on. 0 takes any that is free.")]


def serve(
    data_dir: DataDir = None,
    port: Port = 8000,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines connect.")] = "127.0.0.1",
    public_url: Annotated[
        str | None, typer.Option(help="The address in people's browsers, behind a proxy.")
    ] = None,
    worker: Annotated[bool, typer.Option(help="Run a worker too.")] = True,
    processes: Annotated[
        int, typer.Option(min=1, max=64, help="Web processes, which share the port.")
    ] = 1,
    trusted_proxies: Annotated[
        str,
        typer.Option(
            envvar="POPOUT_TRUSTED_PROXIES",
            help="The addresses or networks whose X-Forwarded-For and X-Forwarded-Proto count.",
        ),
    ] = "127.0.0.1,::1",
) -> None:
    """Bring the database up to date, then run the web app and a worker."""
    with importing():
        from popout import serving
        from popout.logs import start_logging
        from popout.settings import load_settings
        from popout.storage.migrate import open_storage

    start_logging()
    settings = load_settings(data_dir=data_dir, public_url=public_url)
    proxies = serving.proxy_networks(trusted_proxies)
    with serving.listen(host, port) as listener:
        address = serving.address_of(settings, listener)
        with closing(open_storage(settings)) as storage:
            typer.echo(f"Popout is at {address}\n{serving.how_to_sign_in(storage, address)}")
        with serving.worker_beside(settings) if worker else nullcontext():
            serving.serve_web(settings, listener, processes, proxies)


def demo(
    data_dir: Annotated[Path, typer.Option(help="Where the demo keeps its data.")] = Path(
        "popout-demo"
    ),
    port: Port = 8000,
) -> None:
    """Run both experiments, with simulated participants and their analyses."""
    with importing():
        from popout import serving
        from popout.demo import filling, pages, studies, watching
        from popout.logs import start_logging
        from popout.settings import load_settings
        from popout.storage.base import now
        from popout.storage.migrate import open_storage
        from popout.studies.invitation import public_link

    start_logging()
    began = now()
    # Simulated studies have no place in a real installation, whatever the environment names.
    elsewhere = {"database_url": None, "public_url": None}
    settings = load_settings(data_dir=data_dir).model_copy(update=elsewhere)
    with (
        serving.listen("127.0.0.1", port) as listener,
        closing(open_storage(settings)) as storage,
        serving.worker_beside(settings),
    ):
        address = serving.address_of(settings, listener)
        made = studies.prepare(storage, address, typer.echo)
        typer.echo(
            "\nTake part, in two or three minutes each, and see your result beside the models':"
        )
        for study in made:
            typer.echo(f"  {study.name}\n    {public_link(study, address)}")
        typer.echo(f"\n{serving.how_to_sign_in(storage, address)}\n\nCtrl+C stops the demo.\n")
        with (
            filling.in_background(storage, typer.echo),
            watching.analysing_newcomers(storage, made, address, typer.echo, began),
        ):
            own_results = pages.router_for([study.id for study in made])
            serving.serve_web(settings, listener, pages=[own_results])
