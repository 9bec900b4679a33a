# Each pod joins as a new member, and is ready once it serves the current version.
# The group has a lease, so the central removes the member of a pod that has gone.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: graphium-satellite
spec:
  selector:
    matchLabels: {app: graphium-satellite}
  template:
    metadata:
      labels: {app: graphium-satellite}
    spec:
      enableServiceLinks: false  # or each Service would set GRAPHIUM_* variables
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Only those who join after it is set get the lease. This waits for the graph's first import.
        - name: lease
          image: graphium
          args: [sh, -c, "until graphium group set osm autoscaled --lease 30; do sleep 5; done"]
          env:
            - {name: GRAPHIUM_URL, value: "http://graphium-central:8080/graphium/api"}
            - {name: GRAPHIUM_PASSWORD_FILE, value: /secrets/admin-password}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: operator, mountPath: /secrets, readOnly: true}
      containers:
        - name: satellite
          image: graphium
          args: [graphium-satellite]
          env:
            - name: GRAPHIUM_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: GRAPHIUM_SUBSCRIBE, value: osm}
            - {name: GRAPHIUM_GROUP, value: autoscaled}
            - {name: GRAPHIUM_CENTRAL_URL, value: "http://graphium-central:8080/graphium/api"}
            - {name: GRAPHIUM_CENTRAL_USER, value: satellite}
            - {name: GRAPHIUM_CENTRAL_PASSWORD_FILE, value: /secrets/satellite-password}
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
            timeoutSeconds: 6  # longer than --gate-timeout, as the answer waits for a hold's end
          lifecycle:
            preStop:  # until the Service sends it nothing new
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {medium: Memory}}
        - name: secrets
          secret:
            secretName: graphium
            items:
              - {key: accounts.json, path: accounts.json}
              - {key: satellite-password, path: satellite-password}
        - name: operator
          secret:
            secretName: graphium
            items:
              - {key: admin-password, path: admin-password}
---
apiVersion: v1
kind: Service
metadata:
  name: graphium-satellite
spec:
  selector: {app: graphium-satellite}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: graphium-satellite
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: graphium-satellite}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 400m}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: graphium-satellite
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: graphium-satellite}
