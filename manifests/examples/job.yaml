# A Job whose four pods start together or not at all, in the queue research of queues.yaml.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: {muster.scheduler/queue: research}
  annotations: {muster.scheduler/gang: "true"}
spec:
  parallelism: 4
  completions: 4
  completionMode: Indexed
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            requests: {cpu: 100m}
