# The team stack. `make up` writes .env and starts it; docs/team.md has the rest.
name: moorings

x-service: &service
  image: moorings:local
  pull_policy: never
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  extra_hosts: ["host.docker.internal:host-gateway"]
  env_file:
    - path: .env
      required: false

# These win over .env, which a laptop may share.
x-environment: &environment
  QDRANT_URL: http://qdrant:6333
  QDRANT_API_KEY: ${QDRANT_API_KEY:-}
  MOORINGS_TOKEN: ${MOORINGS_TOKEN:?run `make .env` first, which writes a fresh token and a key for Qdrant}
  MOORINGS_HOST: 0.0.0.0
  MOORINGS_MEMORY_PORT: "8000"
  MOORINGS_INDEXER_PORT: "8001"
  MOORINGS_ALLOWED_HOSTS: mcp,mcp_indexer,${MOORINGS_ALLOWED_HOSTS:-}
  MOORINGS_HOME: /data
  MOORINGS_MODEL_CACHE: /models
  MOORINGS_URL: ""
  COLLECTION_NAME: ${COLLECTION_NAME:-codebase}
  MULTI_REPO_MODE: ${MULTI_REPO_MODE:-false}
  EMBEDDING_MODEL: ${EMBEDDING_MODEL:-}

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 5
  start_period: 60s

services:
  qdrant:
    image: qdrant/qdrant:v1.18.3-unprivileged
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:-}
      QDRANT__STORAGE__STORAGE_PATH: /qdrant/storage
      QDRANT__STORAGE__SNAPSHOTS_PATH: /qdrant/snapshots
      QDRANT__SERVICE__ENABLE_CORS: "false"
      QDRANT__TELEMETRY_DISABLED: "true"
    ports: ["127.0.0.1:${QDRANT_PORT:-6333}:6333"]
    volumes:
      - qdrant_storage:/qdrant/storage
      - qdrant_snapshots:/qdrant/snapshots
    healthcheck:
      <<: *health
      # The image has no HTTP client.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/6333 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && head -n 1 <&3 | grep -q ' 200 '

  mcp:
    <<: *service
    build: . # the image of both services
    command: [moorings, serve, --only, memory]
    depends_on:
      qdrant: {condition: service_healthy}
    environment:
      <<: *environment
      MOORINGS_MACHINE: memory
      MOORINGS_INDEXER_URL: http://mcp_indexer:8001
      # The indexer sets these for the collection.
      INDEX_MICRO_CHUNKS: ""
      MAX_MICRO_CHUNKS_PER_FILE: ""
    ports: ["127.0.0.1:${MOORINGS_MEMORY_PORT:-8000}:8000"]
    volumes:
      - memory_data:/data
      - memory_models:/models
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=8)"]

  mcp_indexer:
    <<: *service
    command: [moorings, serve, --only, indexer, /work]
    depends_on:
      qdrant: {condition: service_healthy}
      mcp: {condition: service_started}
    environment:
      <<: *environment
      MOORINGS_MACHINE: indexer
      MEMORY_SSE_ENABLED: "true"
      MEMORY_MCP_URL: http://mcp:8000/sse
      INDEX_MICRO_CHUNKS: ${INDEX_MICRO_CHUNKS:-false}
      MAX_MICRO_CHUNKS_PER_FILE: ${MAX_MICRO_CHUNKS_PER_FILE:-200}
    ports: ["127.0.0.1:${MOORINGS_INDEXER_PORT:-8001}:8001"]
    volumes:
      - indexer_data:/data
      - indexer_models:/models
      - type: bind
        source: ${CODE_DIR:-.}
        target: /work
        read_only: true
        bind:
          create_host_path: false
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8001/readyz', timeout=8)"]

volumes:
  qdrant_storage:
  qdrant_snapshots:
  memory_data:
  memory_models:
  indexer_data:
  indexer_models:
