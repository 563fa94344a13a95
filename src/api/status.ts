import * as Type from 'typebox/type';

/* The one vocabulary of states and reasons, shared by status, events, logs, metrics and the command line. */

export const STATES = ['waiting', 'kept', 'due', 'pending', 'stuck', 'failed'] as const;
export type State = (typeof STATES)[number];

export const KEPT_REASONS = [
  'KeepMark',
  'KeepLast',
  'Protected',
  'GitOpsManaged',
  'Owned',
  'Recreated',
  'Unreadable',
  'InUse',
  'WouldOrphan',
  'DeleteHooks',
] as const;
export type KeptReason = (typeof KEPT_REASONS)[number];

export type StuckReason =
  | 'Finalizer'
  | 'Dependents'
  | 'Contents'
  | 'VolumeInUse'
  | 'GracePeriod'
  | 'Node'
  | 'ApiUnavailable'
  | 'Provisioner'
  | 'Teardown'
  | 'Unknown';

export const READY_STATUS = {
  Active: 'True',
  DryRun: 'True',
  Suspended: 'True',
  Frozen: 'True',
  Syncing: 'Unknown',
  InvalidSpec: 'False',
  TargetNotFound: 'False',
  Forbidden: 'False',
  ListFailed: 'False',
  DeleteFailed: 'False',
  Halted: 'False',
  NotifyFailed: 'False',
  ArchiveFailed: 'False',
  TooManyPolicies: 'False',
} as const;
export type ReadyReason = keyof typeof READY_STATUS;

export interface Readiness {
  readonly reason: ReadyReason;
  readonly message: string;
}

/** Whether a policy that deletes Namespaces can see what keeps one. It deletes them only if `Granted` or `Waived`. */
export const LOOK_INSIDE_STATUS = {
  Granted: 'True',
  NotGranted: 'False',
  Revoked: 'False',
  ApiUnavailable: 'False',
  Waived: 'False',
} as const;

export interface LookInside {
  readonly reason: keyof typeof LOOK_INSIDE_STATUS;
  readonly message: string;
}

export const MAX_LISTED = 20;
export const MAX_BLOCKERS = 5;
export const MAX_WITHDRAWALS = 100;
export const MAX_TEARDOWNS = 200;
export const MAX_APPROVED_UIDS = 200;
export const MAX_DAYS = 35;
export const MAX_PAUSES = 20;

const { Optional } = Type;
const Text = (description: string) => Type.String({ description });
const Time = (description: string) => Type.String({ description, format: 'date-time' });
const Count = (description: string) => Type.Integer({ description, format: 'int64', minimum: 0 });

const reference = {
  apiVersion: Text('The apiVersion of the object.'),
  kind: Text('Its kind.'),
  namespace: Optional(Text('Its namespace, if it has one.')),
  name: Text('Its name.'),
};

const Blocker = Type.Object({
  ...reference,
  finalizers: Optional(Type.Array(Type.String(), { description: 'Its finalizers.' })),
});

const StuckObject = Type.Object({
  ...reference,
  since: Time('Its deletionTimestamp or, in a teardown, the oldest one that it waits for.'),
  reason: Text(
    'Finalizer, Dependents, Contents, VolumeInUse, GracePeriod, Node, ApiUnavailable, Provisioner, Teardown or Unknown.',
  ),
  message: Text('What holds it, in words.'),
  blockers: Optional(Type.Array(Blocker, { description: 'The root causes.', maxItems: MAX_BLOCKERS })),
});

const Failure = Type.Object({ ...reference, message: Text('What the API server said.') });

const Withdrawal = Type.Object({
  uid: Optional(Text('The uid of the object. Without it, every object is meant.')),
  placedAt: Time('A notice that was placed then, or earlier, is void.'),
});

const freed = {
  storageBytes: Count('The capacity of the volumes that went with their claims. A held one counts once it has gone.'),
  cpuMillis: Count('The CPU requests of the Pods that were running, in thousandths of a core.'),
  memoryBytes: Count('The memory requests of those Pods.'),
};

const Freed = Type.Object(freed, {
  description:
    'The `storageBytes`, `cpuMillis` and `memoryBytes` that deletions have freed, over the life of the policy.',
});

const Day = Type.Object({
  date: Type.String({ description: 'The day, in UTC.', format: 'date' }),
  deleted: Count('Objects confirmed gone on that day.'),
  ...freed,
});

const Audience = Type.Object(
  {
    channels: Type.Array(Text('The name of one.'), { description: 'The channels that took a message about each.' }),
    owner: Optional(Text('The spec.owner by which they were addressed.')),
  },
  { description: 'The `channels` and the `owner` that were told of the notices.' },
);

const Pause = Type.Object({
  cause: Text('The name of a freeze, or one of (suspended) and (edited).'),
  from: Optional(Time('When it began, if that is known.')),
  until: Optional(Time('When it ended. Absent while it lasts.')),
  namespaces: Optional(Type.Array(Text('A name or a glob.'), { description: 'Where it held. Absent for everywhere.' })),
});

const UseWatch = Type.Object({
  resource: Text('The kind of the targets, as in configmaps.'),
  namespace: Optional(Text('Present if the policy reads that kind in this namespace alone.')),
  since: Time('An object that was found unused before then counts as unused only from then.'),
  until: Time('When their users were last known to be watched. It is moved on at least once an hour.'),
});

const BegunTeardown = Type.Object({
  namespace: Optional(Text('Present for a Helm release.')),
  name: Text('The name of the Namespace, or of the release.'),
  uid: Text('Its uid.'),
  startTime: Time('When the first DELETE of its teardown was sent.'),
  stopped: Optional(
    Type.Boolean({ description: 'It was deployed to or marked after that, so it stays with a part missing.' }),
  ),
});

const Approval = Type.Object(
  {
    time: Time('When it was given. It covers nothing that expired later.'),
    remaining: Count('How many of the approved objects are left.'),
    uids: Type.Optional(
      Type.Array(Text('The uid of one.'), {
        description: 'All that are left. Absent while they are too many to name.',
        maxItems: MAX_APPROVED_UIDS,
      }),
    ),
  },
  {
    description: 'What is left of a backlog that was approved after a halt.',
  },
);

const Condition = Type.Object({
  type: Text('Ready, Stuck, Stalled or LookInside.'),
  status: Text('True, False or Unknown.'),
  reason: Text('One word for the cause.'),
  message: Text('The cause, and what to do.'),
  observedGeneration: Optional(Count('The generation that this describes.')),
  lastTransitionTime: Time('When the status of this condition last changed.'),
});

export const Status = Type.Partial(
  Type.Object({
    observedGeneration: Count('The generation that this status describes.'),
    conditions: Type.Array(Condition, {
      description:
        '`Ready` says whether the policy works, and `Stuck` whether any object is stuck. `Stalled` means that the policy ' +
        'needs an edit. `LookInside` says whether it can see all that a deletion takes along.',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['type'],
    }),
    matched: Count('The objects that the policy matches now. This is the sum of the six states.'),
    waiting: Count('Objects that are not due yet, or have no deadline.'),
    noticed: Count('Waiting objects that carry a notice.'),
    kept: Count('Expired objects that something protects.'),
    keptBy: Type.Unsafe<Partial<Record<KeptReason, number>>>({
      description: `Kept objects by reason: ${KEPT_REASONS.join(', ')}.`,
      type: 'object',
      additionalProperties: Count('Objects kept for this reason.'),
    }),
    due: Count('Expired objects that have not been deleted yet.'),
    pending: Count('Objects that have been terminating for less than `finalizers.stuckAfter`.'),
    stuck: Count('Objects that have been terminating for longer.'),
    failed: Count('Objects whose DELETE was refused, or whose copy could not be stored.'),
    deleted: Count('Objects confirmed gone, over the life of the policy.'),
    finalizersRemoved: Count('Finalizers removed, over the life of the policy.'),
    freed: Freed,
    daily: Type.Array(Day, {
      description: 'The last days with a deletion, each with its `date` in UTC, `deleted`, and what was freed.',
      maxItems: MAX_DAYS,
    }),
    stuckObjects: Type.Array(StuckObject, {
      description: 'The oldest stuck objects, each with a `reason`, a `message` and its `blockers`.',
      maxItems: MAX_LISTED,
    }),
    failures: Type.Array(Failure, {
      description: "Refused deletions, copies, finalizer removals and notices, each with the server's `message`.",
      maxItems: MAX_LISTED,
    }),
    teardowns: Type.Array(BegunTeardown, {
      description: 'Teardowns that have begun. After a restart, only these go on without a new sweep.',
      maxItems: MAX_TEARDOWNS,
    }),
    approval: Approval,
    lastSweepTime: Time('When the last sweep started or, without a schedule, when the last DELETE was accepted.'),
    nextSweepTime: Time('The next tick of the schedule or, without one, when the next object falls due.'),
    noticesSince: Time('Since when the policy has given notice to the same people. An older notice is void.'),
    noticeAudience: Audience,
    noticePauses: Type.Array(Pause, {
      description: 'Recent freezes and suspensions. A notice that ran out in one is renewed.',
      maxItems: MAX_PAUSES,
    }),
    withdrawnNotices: Type.Array(Withdrawal, {
      description: 'Notices that no longer count, where the object itself does not show that.',
      maxItems: MAX_WITHDRAWALS,
    }),
    useWatches: Type.Array(UseWatch, {
      description: 'Under `keepInUse: true`, since when uses have been watched without a long break.',
    }),
    lastSweepRequest: Text('The last value of the annotation `kubesweep.io/sweep-now` that was acted on.'),
  }),
  { description: 'What the policy matches, has deleted, and cannot get rid of.' },
);

export type Status = Type.Static<typeof Status>;
export type Condition = Type.Static<typeof Condition>;
export type StuckObject = Type.Static<typeof StuckObject>;
export type Blocker = Type.Static<typeof Blocker>;
export type Failure = Type.Static<typeof Failure>;
export type BegunTeardown = Type.Static<typeof BegunTeardown>;
export type Freed = Type.Static<typeof Freed>;
export type Day = Type.Static<typeof Day>;
export type Audience = Type.Static<typeof Audience>;
export type Pause = Type.Static<typeof Pause>;
export type UseWatch = Type.Static<typeof UseWatch>;
export type Withdrawal = Type.Static<typeof Withdrawal>;
export type Reference = Omit<Failure, 'message'>;
