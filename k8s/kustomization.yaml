# A base for an overlay to give an image, repositories and secrets. See docs/team.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: moorings
labels:
  - pairs:
      app.kubernetes.io/part-of: moorings
    includeTemplates: true
resources:
  - namespace.yaml
  - secret.yaml
  - qdrant.yaml
  - memory.yaml
  - indexer.yaml
  - backup.yaml
  - network-policy.yaml
  - gateway.yaml
configMapGenerator:
  - name: moorings-settings
    literals:
      - QDRANT_URL=http://qdrant:6333
      - COLLECTION_NAME=codebase
      - MOORINGS_HOST=0.0.0.0
      - MOORINGS_LOG_FORMAT=json
  - name: moorings-repositories
    files:
      - repositories.txt
      - fetch-repositories.sh
images:
  - name: moorings
    newTag: local
