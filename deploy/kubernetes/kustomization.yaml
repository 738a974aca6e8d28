# make secrets && kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: regiontag
resources:
  - namespace.yaml
  - redis.yaml
  - minio.yaml
  - grant.yaml
  - coordinator.yaml
  - worker.yaml
  - flower.yaml
  - autoscaling.yaml # needs KEDA
patches:
  - path: common.yaml
    target: { kind: "Deployment|Job" }
images:
  # Build deploy/Dockerfile, push it to your registry, and name it here.
  - { name: regiontag, newName: registry.example/regiontag, newTag: local }
  - { name: redis, newTag: "8" }
  - { name: minio, newName: pgsty/silo, newTag: RELEASE.2026-11-12T00-00-00Z }
configMapGenerator:
  - name: settings
    literals:
      - REGIONTAG_COLLECTION=s3://regiontag/main
      - REGIONTAG_TASK_TIME_LIMIT=120
      - AWS_ENDPOINT_URL=http://minio:9000
      - AWS_ACCESS_KEY_ID=regiontag-worker
secretGenerator:
  - name: passwords
    envs: [.env]
