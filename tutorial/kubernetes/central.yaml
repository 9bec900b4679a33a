apiVersion: apps/v1
kind: Deployment
metadata:
  name: graphium-central
spec:
  replicas: 2  # satellites with a lease stop serving while none is up
  selector:
    matchLabels: {app: graphium-central}
  template:
    metadata:
      labels: {app: graphium-central}
    spec:
      enableServiceLinks: false  # or each Service would set GRAPHIUM_* variables
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: graphium-central}
      containers:
        - name: central
          image: graphium
          args: [graphium-central]
          env:
            - {name: GRAPHIUM_STORAGE_URL, value: "s3://maps/graphium"}
            - {name: AWS_REGION, value: eu-central-1}
            - {name: AWS_ACCESS_KEY_ID_FILE, value: /secrets/s3-key-id}
            - {name: AWS_SECRET_ACCESS_KEY_FILE, value: /secrets/s3-secret-key}
            - {name: GRAPHIUM_DATABASE_URL_FILE, value: /secrets/database-url}
            - {name: GRAPHIUM_ACCOUNTS_FILE, value: /secrets/accounts.json}
            - {name: GRAPHIUM_LOG_FORMAT, value: json}
            # Where the ingress may be. Narrow it to your pods' network.
            - {name: FORWARDED_ALLOW_IPS, value: "10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,fc00::/7"}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 6
          lifecycle:
            preStop:  # until the Service sends it nothing new
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - {name: data, emptyDir: {}}  # only a cache, and room for running imports
        - {name: tmp, emptyDir: {medium: Memory}}
        - name: secrets
          secret:
            secretName: graphium
            items:
              - {key: accounts.json, path: accounts.json}
              - {key: database-url, path: database-url}
              - {key: s3-key-id, path: s3-key-id}
              - {key: s3-secret-key, path: s3-secret-key}
---
apiVersion: v1
kind: Service
metadata:
  name: graphium-central
spec:
  selector: {app: graphium-central}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: graphium-central
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: graphium-central}
