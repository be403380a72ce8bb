# An example for any implementation of the Gateway API. Patch its class and its hosts.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: moorings
spec:
  gatewayClassName: example
  listeners:
    - name: https
      protocol: HTTPS
      port: 443
      tls:
        certificateRefs:
          - name: moorings-tls
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: memory
spec:
  parentRefs:
    - name: moorings
  hostnames: [moorings.example.com]
  rules:
    - backendRefs:
        - {name: memory, port: 8000}
      timeouts: {request: 0s} # none, as event streams stay open
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: indexer
spec:
  parentRefs:
    - name: moorings
  hostnames: [indexer.moorings.example.com]
  rules:
    - backendRefs:
        - {name: indexer, port: 8001}
      timeouts: {request: 0s}
