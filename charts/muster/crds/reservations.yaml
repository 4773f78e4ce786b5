apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.muster.scheduler
spec:
  group: muster.scheduler
  scope: Cluster
  names:
    kind: Reservation
    listKind: ReservationList
    plural: reservations
    singular: reservation
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Start, type: string, jsonPath: .spec.start}
        - {name: End, type: string, jsonPath: .spec.end}
        - {name: Nodes, type: integer, jsonPath: .status.nodeCount}
        - {name: Queues, type: string, jsonPath: .spec.queues}
        - {name: Message, type: string, jsonPath: .status.message}
        - {name: Evict, type: boolean, jsonPath: .spec.evict, priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            A Reservation keeps nodes for a span of time, for maintenance or for some queues. Until
            then, other work starts there only if its time limit ends in time.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: When, which nodes, and for whom.
              type: object
              required: [start, end]
              properties:
                start:
                  description: Such as 2027-03-04T08:00:00Z or 2027-03-04T09:00:00+01:00.
                  type: string
                  format: date-time
                end:
                  description: When the nodes are open to everyone again.
                  type: string
                  format: date-time
                nodeSelector:
                  description: The labels that its nodes must have. The default is all nodes.
                  type: object
                  additionalProperties: {type: string}
                nodes:
                  description: >-
                    How many of those it keeps. Muster picks those that come free soonest, close
                    together, and replaces one that dies. The default is all of them.
                  type: integer
                  format: int32
                  minimum: 1
                queues:
                  description: >-
                    The queues that may use the nodes meanwhile, with those below them. With none,
                    it is a maintenance window.
                  type: array
                  maxItems: 256
                  items: {type: string, minLength: 1, maxLength: 253}
                evict:
                  description: >-
                    Whether jobs that still run there at the start are stopped, to wait again. The
                    default is false.
                  type: boolean
            status:
              description: What Muster last saw.
              type: object
              properties:
                phase:
                  description: Pending, Active or Ended, or Invalid if it keeps no node.
                  type: string
                message:
                  description: What is wrong with it, if anything.
                  type: string
                nodes:
                  description: The nodes that it keeps.
                  type: array
                  items: {type: string}
                nodeCount:
                  description: How many those are.
                  type: integer
                  format: int32
                jobsInTheWay:
                  description: >-
                    Up to 100 of the jobs that may still run there at the start, as
                    namespace/Kind/name.
                  type: array
                  items: {type: string}
                clashesWith:
                  description: The other Reservations that want some of its nodes at the same time.
                  type: array
                  items: {type: string}
