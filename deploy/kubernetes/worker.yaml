# It has no replica count, since autoscaling.yaml sets that.
apiVersion: apps/v1
kind: Deployment
metadata: { name: worker }
spec:
  selector: { matchLabels: { app: worker } }
  template:
    metadata: { labels: { app: worker } }
    spec:
      terminationGracePeriodSeconds: 130 # longer than a task may take
      containers:
        - name: regiontag
          args: [worker]
          env:
            - { name: REGIONTAG_CONCURRENCY, value: "4" } # autoscaling.yaml depends on this
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: { secretKeyRef: { name: passwords, key: MINIO_WORKER_PASSWORD } }
          # Not a liveness probe: a worker waits out a Redis outage, and a restart would not help.
          readinessProbe:
            exec: { command: [regiontag, health, worker] }
            periodSeconds: 30
            timeoutSeconds: 25
          resources:
            requests: { cpu: "4", memory: 4Gi }
            limits: { memory: 8Gi }
