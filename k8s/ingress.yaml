# An example for ingress-nginx. Any proxy must not buffer SSE, and must keep a client on one memory pod.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: moorings
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-body-size: 64m
    nginx.ingress.kubernetes.io/upstream-hash-by: $remote_addr
spec:
  ingressClassName: nginx
  tls:
    - hosts: [moorings.example.com, indexer.moorings.example.com]
      secretName: moorings-tls
  rules:
    - host: moorings.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: memory
                port: {name: http}
    - host: indexer.moorings.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: indexer
                port: {name: http}
