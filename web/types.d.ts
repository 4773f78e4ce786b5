// What the page reads of the API. docs/views.md describes the fields.

type Quantities = Record<string, string>;

interface Wait {
  rule: string;
  reason: string;
  remedy: string;
  placeInLine?: number;
  expectedStart?: string;
}

interface Job {
  metadata: {
    name: string;
    namespace: string;
    creationTimestamp?: string;
    labels?: Record<string, string>;
  };
  status: {
    state: string;
    source: { kind: string; name: string };
    priority: number;
    accelerators: number;
    queue?: string;
    pods?: Record<string, number>;
    minMember?: number;
    request?: Quantities;
    timeLimit?: string;
    startedAt?: string;
    limitEndsAt?: string;
    backfilled?: boolean;
    wait?: Wait;
    lastEviction?: { at: string; cause: string; reason: string; for?: string };
    nodes?: string[];
    nodeVerdicts?: { nodes: number; verdict: string }[];
    wouldEvict?: {
      cause?: string;
      underWay?: boolean;
      lostAcceleratorHours?: number;
      pods?: number;
      victims?: string[];
      whyNobody?: string;
    };
  };
}

interface Queue {
  metadata: { name: string };
  status: {
    depth: number;
    hasChildren?: boolean;
    valid: boolean;
    jobsRunning: number;
    jobsWaiting: number;
    message?: string;
    used?: Quantities;
    accelerators?: string[];
    deserved?: Quantities;
    capability?: Quantities;
  };
}

interface ClusterNode {
  metadata: { name: string };
  status: {
    schedulable: boolean;
    jobs: number;
    accelerators: { all: number; used: number; reserved: number; free: number };
    model?: string;
    domain?: string;
    allocatable?: Quantities;
    free?: Quantities;
    exclusive?: boolean;
    dedicated?: boolean;
  };
}

interface List<Item> {
  metadata: { remainingItemCount?: number };
  items: Item[];
}

/** What is known of one address. With both a value and a failure, the value is old. */
interface Reading<Value> {
  value?: Value;
  readAt?: Date;
  /** The server's own doubt about the value. */
  warning?: string;
  /** The status is 0 if no answer came. */
  failure?: { status: number; message: string };
}

/** What the reader has chosen to see. All of it is in the address, so that a link shares it. */
interface Place {
  search: string;
  namespace: string;
  queue: string;
  state: string;
  /** `namespace/name` */
  job: string;
  idle: string;
  /** How many times each list has been made longer. */
  moreJobs: string;
  moreQueues: string;
  moreNodes: string;
}

type Child = Node | string | false | undefined;
