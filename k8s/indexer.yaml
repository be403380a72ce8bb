apiVersion: v1
kind: Service
metadata:
  name: indexer
spec:
  selector: {app.kubernetes.io/name: indexer}
  ports:
    - {name: http, port: 8001}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  # A checkout has one writer.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: indexer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: indexer}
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
      initContainers:
        # First, or the indexer would take the empty folders for repositories whose files were deleted.
        - name: clone
          image: moorings
          command: [sh, /config/fetch-repositories.sh, /config/repositories.txt, /repos]
          env:
            - {name: GIT_CONFIG_COUNT, value: "2"}
            - {name: GIT_CONFIG_KEY_0, value: credential.helper}
            - {name: GIT_CONFIG_VALUE_0, value: store --file=/credentials/git-credentials}
            - {name: GIT_CONFIG_KEY_1, value: gc.autoDetach}
            - {name: GIT_CONFIG_VALUE_1, value: "false"}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: repos, mountPath: /repos}
            - {name: config, mountPath: /config, readOnly: true}
            - {name: credentials, mountPath: /credentials, readOnly: true}
      containers:
        - name: indexer
          image: moorings
          command: [bash, -O, nullglob, -c, exec moorings serve --only indexer /repos/*]
          envFrom:
            - configMapRef: {name: moorings-settings}
          env:
            # Fixed, so that a new pod takes over the index of the last.
            - {name: MOORINGS_MACHINE, value: indexer}
            - {name: MEMORY_SSE_ENABLED, value: "true"}
            - {name: MEMORY_MCP_URL, value: "http://memory:8000/sse"}
            - name: MOORINGS_TOKEN
              valueFrom:
                secretKeyRef: {name: moorings, key: token}
            - name: QDRANT_API_KEY
              valueFrom:
                secretKeyRef: {name: moorings, key: qdrant-api-key}
          ports:
            - {name: http, containerPort: 8001}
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
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: repos, mountPath: /repos, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
        - name: fetch
          image: moorings
          command: [sh, /config/fetch-repositories.sh, /config/repositories.txt, /repos, "60"]
          env:
            - {name: GIT_CONFIG_COUNT, value: "2"}
            - {name: GIT_CONFIG_KEY_0, value: credential.helper}
            - {name: GIT_CONFIG_VALUE_0, value: store --file=/credentials/git-credentials}
            - {name: GIT_CONFIG_KEY_1, value: gc.autoDetach}
            - {name: GIT_CONFIG_VALUE_1, value: "false"}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: repos, mountPath: /repos}
            - {name: config, mountPath: /config, readOnly: true}
            - {name: credentials, mountPath: /credentials, readOnly: true}
      volumes:
        - {name: repos, emptyDir: {}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: config
          configMap: {name: moorings-repositories}
        - name: credentials
          secret:
            secretName: moorings
            optional: true
            items:
              - {key: git-credentials, path: git-credentials}
