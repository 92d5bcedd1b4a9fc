# Runs tasks.txt in three pods. Start the second job once the first has ended, whether complete or failed.
# The image holds Node, git, jq, and the clone in /repo, with its dependencies and with acuvo.mjs and collect.sh in tools/.
# `results` is a ReadWriteMany volume, so a retried pod finds what is finished.
apiVersion: batch/v1
kind: Job
metadata: { name: tasks }
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimitPerIndex: 2
  template:
    spec:
      restartPolicy: Never
      volumes: [{ name: results, persistentVolumeClaim: { claimName: results } }]
      containers:
        - name: shard
          image: your-project:commit
          workingDir: /repo
          command: ["node", "tools/acuvo.mjs", "--tasks", "tasks.txt", "--shard", "3", "--results", "/results"]
          envFrom: [{ secretRef: { name: model-key } }]
          volumeMounts: [{ name: results, mountPath: /results }]
---
apiVersion: batch/v1
kind: Job
metadata: { name: collect }
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      volumes: [{ name: results, persistentVolumeClaim: { claimName: results } }]
      containers:
        - name: collect
          image: your-project:commit
          workingDir: /repo
          command: ["sh", "tools/collect.sh", "/results"]
          volumeMounts: [{ name: results, mountPath: /results }]
