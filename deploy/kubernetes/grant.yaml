# Makes the user of the workers and the coordinator. Only this and MinIO know the root password.
apiVersion: batch/v1
kind: Job
metadata: { name: grant }
spec:
  backoffLimit: 20 # it fails until MinIO is up
  ttlSecondsAfterFinished: 0 # a job cannot be changed, so the next apply makes it anew
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: regiontag
          args: [grant]
          env:
            - { name: AWS_ACCESS_KEY_ID, value: regiontag }
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: { secretKeyRef: { name: passwords, key: MINIO_ROOT_PASSWORD } }
            - { name: REGIONTAG_WORKER_USER, value: regiontag-worker }
            - name: REGIONTAG_WORKER_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: MINIO_WORKER_PASSWORD } }
          resources: { requests: { cpu: 100m, memory: 256Mi } }
