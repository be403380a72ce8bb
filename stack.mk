# The team stack, which needs Docker with Compose 2.24 or later. See docs/team.md.
COMPOSE ?= docker compose
BACKUP_DIR ?= backups

.PHONY: up reset-dev backup down

up: .env  ## Start the team stack, first writing .env with a fresh token
	$(COMPOSE) build mcp
	$(COMPOSE) up --detach --wait
	@echo "Ready. Clients need MOORINGS_URL=http://$$($(COMPOSE) port mcp 8000) and the MOORINGS_TOKEN in .env."

reset-dev: up  ## Rebuild the stack's code index with this environment's micro-chunk settings. Memories stay
	$(COMPOSE) exec -T -e MOORINGS_URL=http://127.0.0.1:8001 -e MOORINGS_IDLE_SECONDS=5 mcp_indexer \
		moorings index /work --rebuild

backup:  ## Write the stack's memories to a dated file in BACKUP_DIR
	@set -e; umask 077; mkdir -p "$(BACKUP_DIR)"; \
	file="$(BACKUP_DIR)/memories-$$(date -u +%Y%m%dT%H%M%SZ).json"; trap 'rm -f "$$file.part"' EXIT; \
	$(COMPOSE) run --rm -T mcp moorings backup --output - > "$$file.part"; \
	mv "$$file.part" "$$file"; echo "$$file"

down:  ## Stop the stack. Its volumes stay
	$(COMPOSE) down

# A .env that is there keeps its values, and gains the secrets that it lacks.
.PHONY: .env
.env:
	@set -e; umask 077; [ -f .env ] || cat .env.example > .env; \
	for name in MOORINGS_TOKEN QDRANT_API_KEY; do \
		if ! grep -Eq "^[^#]*$$name *= *[\"']?[^\"'[:space:]#]" .env; then \
			secret=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n'); \
			{ sed "/^$$name=/d" .env; [ -z "$$(tail -c 1 .env)" ] || echo; echo "$$name=$$secret"; } > .env.new; \
			mv .env.new .env; \
		fi; \
	done
