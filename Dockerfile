# One image for every service. PyTorch brings its own CUDA libraries, so it serves a GPU too.
FROM python:3.11-slim-bookworm

# Mitsuba links to libatomic. The cache folder is made here so that its volume belongs to the user.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libatomic1 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv \
    && useradd --create-home --uid 10001 popout \
    && install -d -o popout -g popout /home/popout/.cache

ENV UV_PROJECT_ENVIRONMENT=/opt/popout UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# The libraries come first, so that a change to Popout does not download them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --no-editable

ENV PATH=/opt/popout/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/popout
EXPOSE 8000
CMD ["popout", "serve", "--host", "0.0.0.0"]
