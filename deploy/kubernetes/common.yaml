# What the coordinator, the workers, Flower and the grant job share.
apiVersion: apps/v1
kind: Deployment
metadata: { name: any }
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: regiontag
          image: regiontag
          envFrom: [{ configMapRef: { name: settings } }]
          env:
            - name: REDIS_PASSWORD
              valueFrom: { secretKeyRef: { name: passwords, key: REDIS_PASSWORD } }
            - name: REGIONTAG_BROKER
              value: redis://:$(REDIS_PASSWORD)@redis:6379/0
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: cache, mountPath: /var/cache/regiontag }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: cache, emptyDir: {} }
        - { name: scratch, emptyDir: {} }
