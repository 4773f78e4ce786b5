apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.muster.scheduler
spec:
  group: muster.scheduler
  scope: Cluster
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
    shortNames: [mq]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Parent, type: string, jsonPath: .spec.parent}
        - {name: Valid, type: boolean, jsonPath: .status.valid}
        - {name: Used, type: string, jsonPath: .status.usedSummary}
        - {name: Waiting, type: integer, jsonPath: .status.waitingPods}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message}
        - {name: State, type: string, jsonPath: .spec.state, priority: 1}
        - {name: Capability, type: string, jsonPath: .spec.capability, priority: 1}
        - {name: Deserved, type: string, jsonPath: .spec.deserved, priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            A Queue is a quota for pods and pod groups. Work joins one through the label
            muster.scheduler/queue on its PodGroup, on the pod, or on its Namespace. Queues form a
            tree, and only a leaf takes work.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            # The quantities have no pattern: Muster reports a bad one in the status.
            spec:
              description: The queue's limits and who may use it. Every field is optional.
              type: object
              properties:
                parent:
                  description: The Queue above this one, whose limits also bind this one's work.
                  type: string
                capability:
                  description: >-
                    The most that the queue and its children may use, by resource. An absent
                    resource is unlimited and "0" is none, so pods: "0" closes the queue.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                deserved:
                  description: >-
                    The queue's fair share, by resource. Use above it is borrowed, and other queues
                    can take it back. An absent resource is the guarantee, else zero.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                guarantee:
                  description: What is never lent to other queues, even while this one is idle.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                perUser:
                  description: Limits for each user, over the queue and its children.
                  type: object
                  properties:
                    capability:
                      description: The most that one user's jobs may use, by resource.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                state:
                  description: >-
                    Paused starts nothing new in the queue or below it. Draining also stops what
                    runs there, which then waits again. The default is Open.
                  type: string
                  enum: [Open, Paused, Draining]
                namespaces:
                  description: >-
                    The namespaces whose work may name this queue; "*" is all of them. A Namespace
                    that is labelled with this queue may always use it.
                  type: array
                  items: {type: string}
                reclaimable:
                  description: >-
                    Whether pods may be evicted to give back what the queue borrowed. The default
                    is true.
                  type: boolean
                allowExclusive:
                  description: >-
                    Whether pods labelled muster.scheduler/exclusive=app may join. Such a pod keeps
                    a whole node from others but is charged only its request. The default is false.
                  type: boolean
                placement:
                  description: >-
                    Spread prefers the node with the most room left, and Pack the one with the
                    least. Auto prefers the one that keeps most accelerators usable. The default is
                    Muster's --placement.
                  type: string
                  enum: [Spread, Pack, Auto]
                maxPriority:
                  description: >-
                    The highest priority that a pod of this queue, or of one below it, may have. A
                    pod above it waits, and evicts nobody. The default is no limit.
                  type: integer
                  format: int32
                defaultTimeLimit:
                  description: >-
                    The time limit of a pod that states none, such as 90m or 2d. A queue with none
                    takes its parent's.
                  type: string
                maxTimeLimit:
                  description: >-
                    The longest time limit that a pod of this queue, or of one below it, may ask
                    for. It is also the limit of a pod that has no other. The word none lifts the
                    limits of the queues above, as a queue for services needs.
                  type: string
                minRunTime:
                  description: >-
                    How long a job runs before it may be evicted. A queue with none takes its
                    parent's, and 0s turns that off.
                  type: string
                weight:
                  description: >-
                    With --usage-half-life, a queue of weight 2 gets twice the use of a sibling of
                    weight 1, while both have work waiting. The default is 1.
                  type: number
                  minimum: 0
                  exclusiveMinimum: true
                  maximum: 1000000
            status:
              description: What Muster last saw. Amounts include those of the queue's children.
              type: object
              properties:
                valid:
                  description: >-
                    False for a cycle, a missing parent or a bad quantity, here or above. A queue
                    that is not valid admits nothing.
                  type: boolean
                message:
                  description: Why the queue is not valid, or else a warning about its limits.
                  type: string
                used:
                  description: What counts against the limits, which is allocated plus inqueue.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                allocated:
                  description: The requests of pods that are on a node or on their way to one.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                inqueue:
                  description: What admitted groups hold for members that are not placed yet.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                excess:
                  description: By how much allocated is above capability, as after a resize.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                waitingPods:
                  description: The number of pods that wait in the queue.
                  type: integer
                  format: int64
                queuesInUse:
                  description: >-
                    The queues below it that have running pods. Those pods still count here if
                    their Queue is deleted.
                  type: array
                  items: {type: string}
                usedSummary:
                  description: The field used as one line of text, for kubectl get.
                  type: string
                resourceHours:
                  description: >-
                    All that its pods have held since the Queue was made, such as GPU-hours. CPU is
                    in cores, and memory in bytes.
                  type: object
                  additionalProperties: {type: number}
                pastUse:
                  description: What its pods have held on average, with older use fading.
                  type: object
                  additionalProperties: {type: number}
                measuredAt:
                  description: When resourceHours and pastUse were measured.
                  type: string
                  format: date-time
