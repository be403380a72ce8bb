# One image for both services, the backups and the sidecar that fetches repositories.
FROM python:3.11.13-slim-bookworm AS base
ENV PATH=/opt/venv/bin:$PATH \
    MOORINGS_HOME=/data \
    MOORINGS_MODEL_CACHE=/models \
    HOME=/tmp/home \
    PYTHONUNBUFFERED=1

FROM base AS build
WORKDIR /source
COPY requirements.txt ./
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps .
# Empty: the default model.
ARG EMBEDDING_MODEL=
RUN python -c "from moorings_core import models, settings; s = settings.load_settings(); models.load_model(s.embedding_model, s)"

FROM base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --user-group --no-create-home --home-dir /tmp/home moorings \
    && install -d -o 1000 -g 1000 /data
COPY --from=build /opt/venv /opt/venv
COPY --from=build --chown=1000:1000 /models /models
USER 1000:1000
WORKDIR /data
EXPOSE 8000 8001
CMD ["moorings", "serve"]
