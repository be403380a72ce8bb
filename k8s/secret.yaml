# Empty on purpose: no pod starts until it has the keys token and qdrant-api-key, so there is no default to forget.
# The optional key git-credentials holds lines of https://USER:TOKEN@HOST for private repositories.
apiVersion: v1
kind: Secret
metadata:
  name: moorings
type: Opaque
