apiVersion: v2
name: muster
description: A kube-scheduler with Muster beside it, for pod groups, queues and careful preemption
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [scheduler, batch, gang-scheduling, quota, gpu]
