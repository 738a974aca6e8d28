apiVersion: apps/v1
kind: Deployment
metadata: { name: coordinator }
spec:
  selector: { matchLabels: { app: coordinator } }
  template:
    metadata: { labels: { app: coordinator } }
    spec:
      containers:
        - name: regiontag
          args: [coordinator]
          env:
            - { name: REGIONTAG_METRICS_HOST, value: 0.0.0.0 }
            - { name: REGIONTAG_METRICS_PORT, value: "9464" }
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: { secretKeyRef: { name: passwords, key: MINIO_WORKER_PASSWORD } }
          readinessProbe: { tcpSocket: { port: 9464 } }
          livenessProbe: { tcpSocket: { port: 9464 }, initialDelaySeconds: 30 }
          resources: { requests: { cpu: 500m, memory: 512Mi } }
---
apiVersion: v1
kind: Service
metadata: { name: coordinator }
spec:
  selector: { app: coordinator }
  ports: [{ name: metrics, port: 9464 }]
