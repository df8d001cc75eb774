# Two images. `web` serves pages and the API, and lacks the libraries that only jobs use. The last,
# which is the default, does everything. PyTorch brings its own CUDA libraries, so it serves a GPU.
FROM python:3.14-slim-bookworm AS tools
# pyrtools has no wheel for ARM, and is compiled there.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev \
    && pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/popout UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# The libraries come before the source, so that a change to Popout does not download them again.
COPY pyproject.toml uv.lock ./

FROM tools AS web-build
RUN uv export --frozen --no-dev --no-emit-project --output-file web.txt \
    --prune torch --prune torchvision --prune timm --prune open-clip-torch \
    --prune plenoptic --prune mitsuba \
    && uv venv /opt/popout && uv pip sync --python /opt/popout web.txt
COPY . .
RUN uv pip install --python /opt/popout --no-deps .

FROM tools AS whole-build
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.14-slim-bookworm AS base
# Mitsuba links to libatomic. The cache folder is made here so that its volume belongs to the user.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libatomic1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 popout \
    && install -d -o popout -g popout /home/popout/.cache
ENV PATH=/opt/popout/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/popout
EXPOSE 8000

FROM base AS web
COPY --from=web-build /opt/popout /opt/popout
CMD ["popout", "serve", "--no-worker", "--host", "0.0.0.0"]

FROM base AS whole
COPY --from=whole-build /opt/popout /opt/popout
CMD ["popout", "serve", "--host", "0.0.0.0"]
