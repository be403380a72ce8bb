apiVersion: v1
kind: Service
metadata:
  name: memory
spec:
  selector: {app.kubernetes.io/name: memory}
  # An SSE client posts its requests on further connections, which must reach the pod that holds its stream.
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP: {timeoutSeconds: 86400}
  ports:
    - {name: http, port: 8000}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: memory
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: memory}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: memory
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: memory}
  template:
    metadata:
      labels: {app.kubernetes.io/name: memory}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: memory}
      containers:
        - name: memory
          image: moorings
          command: [moorings, serve, --only, memory]
          envFrom:
            - configMapRef: {name: moorings-settings}
          env:
            - {name: MOORINGS_MACHINE, value: memory}
            - {name: MOORINGS_INDEXER_URL, value: "http://indexer:8001"}
            - name: MOORINGS_TOKEN
              valueFrom:
                secretKeyRef: {name: moorings, key: token}
            - name: QDRANT_API_KEY
              valueFrom:
                secretKeyRef: {name: moorings, key: qdrant-api-key}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"] # until the pod is out of the Service
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
