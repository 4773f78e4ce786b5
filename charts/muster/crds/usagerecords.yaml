apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: usagerecords.muster.scheduler
spec:
  group: muster.scheduler
  scope: Cluster
  names:
    kind: UsageRecord
    listKind: UsageRecordList
    plural: usagerecords
    singular: usagerecord
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Day, type: string, jsonPath: .spec.day}
        - {name: Top-Queue, type: string, jsonPath: .spec.topQueue}
        - {name: Measured-Until, type: string, jsonPath: .spec.measuredUntil}
      schema:
        openAPIV3Schema:
          description: >-
            Muster writes these, and `muster report` reads them. The label muster.scheduler/record
            gives the type. A "day" has one top queue's hours on one day, "runs" has runs that have
            ended, and "progress" says up to when all others are written. The label
            muster.scheduler/until is measuredUntil as a Unix time, rounded up.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [measuredUntil]
              properties:
                measuredUntil:
                  description: Nothing after this time is in the record.
                  type: string
                  format: date-time
                day:
                  description: The day of the hours, in UTC.
                  type: string
                  format: date
                topQueue:
                  description: The highest Queue above the work. Absent for work that has none.
                  type: string
                hours:
                  description: >-
                    A CSV with headings. The columns queue, namespace, user and model name a row.
                    The column lost has the accelerator-hours that evictions destroyed, and each
                    resource has a column of hours: cores for cpu, GiB for memory, else devices.
                  type: string
                runs:
                  description: A CSV with headings, and one row for each run of a job.
                  type: string
