// What the page reads of the API. docs/api.md describes the fields.

type Quantities = Record<string, string>;

interface Wait {
  rule: string;
  reason: string;
  remedy: string;
  placeInLine?: number;
  expectedStart?: string;
  expectedEnd?: string;
  whyNoStart?: string;
  never?: boolean;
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
    user?: string;
    suspended?: boolean;
    failure?: string;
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
    state: string;
    heldBackBy?: string;
    used?: Quantities;
    promised?: Quantities;
    borrowed?: Quantities;
    acceleratorsBorrowed: number;
    acceleratorsByModel?: Record<string, number>;
    dailyAcceleratorHours?: number[];
    accelerators?: string[];
    deserved?: Quantities;
    capability?: Quantities;
  };
}

interface Reservation {
  metadata: { name: string };
  status: { phase?: string; start?: string; end?: string; nodeCount: number; queues?: string[] };
}

/** For whom a node is kept. It names nobody that the reader may not see. */
interface Keeper {
  why: string;
  namespace?: string;
  job?: string;
  name?: string;
}

interface ClusterNode {
  metadata: { name: string };
  status: {
    schedulable: boolean;
    jobs: number;
    accelerators: { all: number; used: number; reserved: number; free: number; unusable?: number };
    outage?: string;
    keptFor?: Keeper[];
    model?: string;
    domain?: string;
    allocatable?: Quantities;
    free?: Quantities;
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
  /** Of that job, in lower case. It may be empty. */
  kind: string;
  idle: string;
  /** How many times each list has been made longer. */
  moreJobs: string;
  moreQueues: string;
  moreNodes: string;
}

type Child = Node | string | false | undefined;
