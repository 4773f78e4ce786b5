# A Job whose four pods start together or not at all, in the queue research of queues.yaml.
# The label and the annotation are enough: it needs no PodGroup.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 4
  completions: 4
  completionMode: Indexed
  # An eviction is not the job's fault, so it must not count towards backoffLimit.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      labels:
        scheduling.x-k8s.io/pod-group: train
        muster.scheduler/queue: research
      annotations:
        muster.scheduler/min-member: "4"
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            requests: {cpu: 100m}
