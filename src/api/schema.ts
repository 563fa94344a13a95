import * as Type from 'typebox/type';
import { Choice, Count, Duration, Fields, Globs, Namespaces, Text, type Rule } from './fields.ts';

/* The one description of a policy's spec. Its types, the operator's own check, the CRD and the JSON Schema all come from here. */

export const TOOLS = ['kubesweep', 'kube-janitor', 'kyverno'] as const;

export const NOTIFY_EVENTS = ['Notice', 'Deleted', 'Stuck', 'NotReady', 'Spared'] as const;

export const PROPAGATIONS = ['Background', 'Foreground', 'Orphan'] as const;

/** Removing one of these loses data or leaves objects that nothing will ever clean up. */
export const REFUSED_FINALIZERS = [
  'orphan',
  'kubernetes',
  'kubernetes.io/pvc-protection',
  'kubernetes.io/pv-protection',
  'customresourcecleanup.apiextensions.k8s.io',
];

/** The kinds that are in use while something refers to them. */
export const USABLE_KINDS = [
  'ConfigMap',
  'Secret',
  'PersistentVolumeClaim',
  'PersistentVolume',
  'ServiceAccount',
  'Namespace',
] as const;

/** By group, the kinds that an uninstall leaves behind. They are in use while what they refer to exists. */
export const LEFTOVER_KINDS = {
  'admissionregistration.k8s.io': ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'],
  'apiregistration.k8s.io': ['APIService'],
  'rbac.authorization.k8s.io': ['RoleBinding', 'ClusterRoleBinding'],
};

const LEFTOVERS = Object.values(LEFTOVER_KINDS).flat().join(', ');
const isAmong = (kinds: readonly string[]) => `t.kind.lowerAscii() in ${JSON.stringify(kinds).toLowerCase()}`;
const IS_USABLE_OR_LEFTOVER = [
  `t.apiVersion == 'v1' && ${isAmong(USABLE_KINDS)}`,
  ...Object.entries(LEFTOVER_KINDS).map(
    ([group, kinds]) => `t.apiVersion.startsWith('${group}/') && ${isAmong(kinds)}`,
  ),
].join(' || ');

export const MAX_LENGTH = 4096;

const NAME = '[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?';
const KEY = `([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?${NAME}`;
const CRON_FIELD = '[0-9A-Za-z*?,/-]+';
const CRON = `@(hourly|daily|midnight|weekly|monthly|yearly|annually)|${CRON_FIELD}([ \\t]+${CRON_FIELD}){4}`;

const { Optional } = Type;

function Place(description: string) {
  const hint = 'label:KEY or annotation:KEY';
  return Text(`${description} Write \`label:KEY\` or \`annotation:KEY\`.`, `(label|annotation):${KEY}`, hint, 328);
}

const LabelValue = Text('A label value.', `(${NAME})?`, 'a label value: letters, digits, -, _ and .', 63);

const Requirement = Fields(
  'One requirement on a label.',
  {
    key: Text('The label key.', KEY, 'a label key, such as app.kubernetes.io/name'),
    operator: Choice('How the label relates to the values.', ['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: Optional(Type.Array(LabelValue, { description: 'The values for In and NotIn.', maxItems: 64 })),
  },
  {
    rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
    message: 'In and NotIn need values; Exists and DoesNotExist take none',
  },
);

function LabelSelector(description: string) {
  return Fields(
    description,
    {
      matchLabels: Optional(
        Type.Unsafe<Record<string, string>>({
          description: 'Labels that must all be present with these values.',
          type: 'object',
          additionalProperties: LabelValue,
          maxProperties: 32,
          rules: [{ rule: `self.all(k, k.matches('^${KEY}$'))`, message: 'has a key that is not a label key' }],
        }),
      ),
      matchExpressions: Optional(
        Type.Array(Requirement, { description: 'Requirements that must all hold.', maxItems: 32 }),
      ),
    },
    {
      rule: 'has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0',
      message: 'is empty and would match everything; give matchLabels or matchExpressions, or remove it',
    },
  );
}

const Target = Fields(
  'A kind, or "*" in both fields for every namespaced kind but Events.',
  {
    apiVersion: Text(
      'As in a manifest, such as batch/v1. batch/* means the preferred version of the group.',
      '[*]|[A-Za-z0-9.-]+(/([A-Za-z0-9-]+|[*]))?',
      'an apiVersion, such as v1, batch/v1 or batch/*',
    ),
    kind: Text('As in a manifest, such as Job. Letter case is ignored.', '[*]|[A-Za-z0-9.-]+', 'one kind, such as Job'),
  },
  {
    rule: "(self.apiVersion == '*') == (self.kind == '*')",
    message: 'the wildcard is "*" in both apiVersion and kind',
  },
);

const IgnoredKind = Fields(
  'A kind, "*" for every kind of one API group, or "*" in both fields for every custom kind.',
  {
    // A group alone would read as a version of the core group, and ignore Pods.
    apiVersion: Text(
      'As in a manifest, or GROUP/*. Every version of the group is meant.',
      '[*]|v1|[A-Za-z0-9.-]+/([A-Za-z0-9-]+|[*])',
      'an apiVersion, such as v1, example.com/v1 or example.com/*',
    ),
    kind: Text('As in a manifest. Letter case is ignored.', '[*]|[A-Za-z0-9-]+', 'one kind, such as Backup, or "*"'),
  },
  {
    rule: "self.apiVersion != '*' || self.kind == '*'",
    message: 'name the group of this kind, as in example.com/*',
    fieldPath: '.apiVersion',
  },
);

const Removal = Fields(
  'A finalizer that may be removed, and when.',
  {
    name: Text('The exact name of the finalizer.', '[A-Za-z0-9][A-Za-z0-9._:/-]*', 'the exact name of one finalizer'),
    after: Duration('How long past its own deletionTimestamp an object must be.'),
  },
  {
    rule: `!(self.name in ${JSON.stringify(REFUSED_FINALIZERS)})`,
    message: 'Kubernetes needs this finalizer to protect data, so it is never removed; resolve what it waits for',
    fieldPath: '.name',
  },
);

const Finalizers = Fields('What to do about objects that stay after their deletion.', {
  stuckAfter: Optional(Duration('How long an object may be terminating before it counts as stuck. Default: `5m`.')),
  remove: Optional(
    Type.Array(Removal, {
      description:
        'Finalizers that may be removed from a terminating object that is matched, or that blocks a matched object. ' +
        'Whatever the controller of the finalizer would have cleaned up is left behind.',
      maxItems: 16,
      rules: [{ rule: 'self.all(a, self.exists_one(b, a.name == b.name))', message: 'names a finalizer twice' }],
    }),
  ),
});

const KeepLast = Fields(
  'Keeps the newest objects of each group, however old they are. It needs a `ttl`, which may be `0s`.',
  {
    count: Count('How many objects of each group to keep.', 1),
    by: Optional(
      Text(
        'What forms a group within one kind and one namespace: `namespace`, `owner` or `label:KEY`. ' +
          'An object without that owner or label is kept. Default: `namespace`.',
        `namespace|owner|label:${KEY}`,
        'namespace, owner or label:KEY',
        323,
      ),
    ),
    rankBy: Optional(
      Place('Ranks objects by a whole number, and keeps the highest. An object without such a number is kept.'),
    ),
  },
);

const TeardownStep = Fields(
  'Objects to delete together. Given both fields, both must agree.',
  {
    targets: Optional(Type.Array(Target, { description: 'Namespaced kinds.', minItems: 1, maxItems: 32 })),
    withFinalizers: Optional(
      Type.Boolean({ description: "If true, only objects that have a finalizer other than Kubernetes' own." }),
    ),
  },
  {
    rule: 'has(self.targets) || has(self.withFinalizers) && self.withFinalizers',
    message: 'a step needs targets, withFinalizers: true, or both',
  },
);

const Teardown = Fields(
  'Empties a Namespace in order before it is deleted, so that finalizers still have what they need.',
  {
    steps: Type.Array(TeardownStep, {
      description: 'The steps, in order. A step starts when nothing of an earlier step is left.',
      minItems: 1,
      maxItems: 8,
    }),
    timeout: Optional(
      Duration(
        'How long a step waits for its terminating objects before the remaining steps are skipped. Default: for ever.',
      ),
    ),
  },
);

const Archive = Fields(
  'Stores a copy of the object and of what it takes along before each DELETE, for `kubesweep restore`.',
  {
    keepFor: Duration('How long a record is kept, and a volume held, after the object has gone.'),
    volumes: Optional(
      Choice(
        '`Retain` holds the volume of each deleted claim, with its data. `Delete` lets the data go at once. Default: `Retain`.',
        ['Retain', 'Delete'],
      ),
    ),
  },
  {
    rule: "self.keepFor.matches('[1-9]')",
    message: 'a record must be kept for some time, such as 7d',
    fieldPath: '.keepFor',
  },
);

const HELM = 'How a Helm release is deleted, as a target or in a teardown step.';

const Helm = Fields(HELM, {
  outsideKinds: Optional(
    Type.Array(Target, {
      description:
        "The kinds that may be deleted outside the release's namespace. A release with any other member outside is kept. " +
        'Whoever may write Secrets in that namespace can forge a release, so list only what you need.',
      maxItems: 32,
    }),
  ),
  skipHooks: Optional(
    Type.Boolean({ description: 'If true, a release with delete hooks is deleted too. kubesweep never runs a hook.' }),
  ),
});

const Route = Fields('Which events go to one channel.', {
  channel: Text(
    "The name of a Secret with the label kubesweep.io/channel, in the operator's namespace or a namespaced policy's own.",
    '[a-z0-9]([a-z0-9.-]*[a-z0-9])?',
    'the name of a Secret; the URL goes in that',
    253,
  ),
  events: Optional(
    Type.Array(Choice('An event.', NOTIFY_EVENTS), {
      description: 'Default: all that apply.',
      minItems: 1,
      maxItems: 8,
    }),
  ),
});

const Limits = Fields('Limits on what a mistake in the policy can do.', {
  deletesPerMinute: Optional(
    Count('An even pace for the deletions and finalizer removals of this policy. Default: no limit.', 1),
  ),
  haltAbove: Optional(
    Count(
      'The policy halts while its backlog is larger than this. The backlog is the objects that are due, failed, ' +
        'ready for a finalizer removal, or expired and waiting only for their notice. Default: no limit.',
      0,
    ),
  ),
});

const ACTS =
  '(has(self.ttl) || has(self.trustMarks) && size(self.trustMarks) > 0 || ' +
  'has(self.finalizers) && has(self.finalizers.remove) && size(self.finalizers.remove) > 0)';

const KEPT_BY_DEFAULT =
  'Unless this is false, a claim, ConfigMap or Secret is kept while a workload, or a Pod that has not ended, refers to it.';

const fields = {
  targets: Type.Array(Target, {
    description:
      'The kinds to look at, built in or custom. Helm releases are `{apiVersion: helm.sh/v1, kind: Release}`.',
    minItems: 1,
    maxItems: 32,
  }),
  namespaces: Optional(
    Namespaces('The namespaces to look in. A protected namespace is reached only by its exact name.'),
  ),
  namespaceSelector: Optional(LabelSelector('The labels of the namespaces to look in.')),
  selector: Optional(LabelSelector('The labels that an object must have.')),
  names: Optional(Globs('The names that an object may have.', 'A-Za-z0-9._:@+=-', 'one name or glob, such as tmp-*')),
  ownerless: Optional(Type.Boolean({ description: 'If true, only objects without `ownerReferences` match.' })),
  where: Optional(
    Type.String({
      description:
        'A CEL expression over `object` that must be true. If the expression fails on an object, that object is kept.',
      minLength: 1,
      maxLength: MAX_LENGTH,
    }),
  ),
  jmespath: Optional(
    Type.String({
      description: 'A JMESPath expression that must be truthy, as in the rules of kube-janitor.',
      minLength: 1,
      maxLength: MAX_LENGTH,
    }),
  ),
  ttl: Optional(Duration('How long an object lives after its clock starts, such as `90m` or `7d`.')),
  maxTtl: Optional(
    Duration('The longest that a time mark can make an object live. It needs a `ttl` that is no longer than this.'),
  ),
  trustMarks: Optional(
    Type.Array(Choice('A tool.', TOOLS), {
      description:
        'The tools whose marks may cause a deletion or bring it forward: `kubesweep`, `kube-janitor` and `kyverno`. ' +
        'Without a `ttl`, only objects with such a mark expire.',
      maxItems: 8,
    }),
  ),
  since: Optional(
    Text(
      'Where the clock starts: `creation`, `completion`, `lastDeploy`, `annotation:KEY`, `condition:TYPE=STATUS` or `field:a.b.c`. ' +
        'Default: `lastDeploy` for a Helm release, and otherwise creation, but a Job and its Pods stay until they have finished.',
      `creation|completion|annotation:${KEY}|condition:${KEY}=(True|False|Unknown)|field:[A-Za-z0-9_-]+([.][A-Za-z0-9_-]+)*|lastDeploy`,
      'creation, completion, lastDeploy, annotation:KEY, condition:TYPE=True (or False, Unknown) or field:a.b.c',
      512,
    ),
  ),
  keepLast: Optional(KeepLast),
  keepInUse: Optional(
    Type.Boolean({
      description:
        `${KEPT_BY_DEFAULT} If true, every kind of use keeps an object, and \`ttl\` means "unused for this long". ` +
        `That works for ${USABLE_KINDS.join(', ')} and, with a notice, for ${LEFTOVERS}.`,
    }),
  ),
  ignoreUsesBy: Optional(
    Type.Array(IgnoredKind, {
      description:
        'Kinds whose references do not count as a use, and that need not be readable. It needs `keepInUse: true`.',
      maxItems: 64,
    }),
  ),
  schedule: Optional(
    Text(
      'When sweeps start: five cron fields, or `@hourly`, `@daily`, `@weekly`, `@monthly` or `@yearly`. ' +
        'Default: each object is deleted as soon as it is due.',
      `[ \\t]*(${CRON})[ \\t\\n]*`,
      'five cron fields, as in "0 3 * * *", or one of @hourly, @daily, @weekly, @monthly and @yearly',
    ),
  ),
  timeZone: Optional(
    Text(
      'The time zone of the schedule, such as `Europe/Berlin`. Default: `UTC`.',
      '[A-Za-z][A-Za-z0-9_+/-]*',
      'a zone such as Europe/Berlin',
      64,
    ),
  ),
  window: Optional(
    Duration('How long after each tick of the `schedule` objects may be deleted. Default: until the sweep is done.'),
  ),
  warnBefore: Optional(
    Duration(
      'How long before its deadline an object gets one Warning event, `ExpiringSoon`. This never delays a deletion.',
    ),
  ),
  notice: Optional(
    Duration("How long an object must carry this policy's notice, an annotation, before it is deleted."),
  ),
  owner: Optional(
    Place('Where to find who owns an object. kubesweep looks on the object first, and then on its Namespace.'),
  ),
  notify: Optional(
    Type.Array(Route, {
      description: 'The channels that get messages. Each entry has a `channel`, and may list `events`.',
      maxItems: 8,
      rules: [{ rule: 'self.all(a, self.exists_one(b, a.channel == b.channel))', message: 'names a channel twice' }],
    }),
  ),
  contact: Optional(
    Type.String({
      description: 'Where people can ask questions, such as a link or a chat channel. It ends each message.',
      minLength: 1,
      maxLength: 256,
    }),
  ),
  propagationPolicy: Optional(
    Choice(
      'What happens to dependents. They go after their owner under `Background`, go before it under `Foreground`, ' +
        'and stay under `Orphan`. Default: `Background`.',
      PROPAGATIONS,
    ),
  ),
  cascadeKinds: Optional(
    Type.Array(Target, {
      description:
        'Further kinds to search for what a deletion takes along. Pods, claims, volumes, workloads and the targets are always searched. ' +
        'Default: every kind for a Namespace, a CRD, a Helm release or a custom kind; ' +
        'ConfigMaps and Secrets under `keepInUse: true`; otherwise none.',
      maxItems: 32,
    }),
  ),
  archive: Optional(Archive),
  reclaimVolumes: Optional(
    Type.Boolean({
      description:
        'For PersistentVolumes. If true, `ttl` runs from when a volume became `Released`. The volume then gets the reclaim ' +
        'policy `Delete`, which frees its disk and destroys its data.',
    }),
  ),
  teardown: Optional(Teardown),
  helm: Optional(Helm),
  finalizers: Optional(Finalizers),
  limits: Optional(Limits),
  includeGitOpsManaged: Optional(
    Type.Boolean({ description: 'If true, the policy also deletes what Argo CD or Flux manages.' }),
  ),
  dryRun: Optional(
    Type.Boolean({ description: 'If true, the policy only reports. What it would delete shows as `due`.' }),
  ),
  suspend: Optional(Type.Boolean({ description: 'If true, the policy only reports, and schedules no sweep.' })),
};

const commonRules: Rule[] = [
  {
    rule: "!has(self.ttl) || has(self.selector) || self.targets.all(t, t.kind != '*')",
    message: 'the wildcard target needs a selector to go with a ttl',
    fieldPath: '.selector',
  },
  {
    rule: '!has(self.keepLast) || has(self.ttl)',
    message: 'keepLast needs a ttl; use 0s for a count alone',
    fieldPath: '.ttl',
  },
  { rule: '!has(self.maxTtl) || has(self.ttl)', message: 'maxTtl needs a ttl', fieldPath: '.ttl' },
  { rule: '!has(self.window) || has(self.schedule)', message: 'window needs a schedule', fieldPath: '.schedule' },
  {
    rule: "!has(self.window) || self.window.matches('[1-9]')",
    message: 'a window of zero would never be open',
    fieldPath: '.window',
  },
  {
    rule: "!has(self.notice) || self.notice.matches('[1-9]')",
    message: 'a notice of zero would warn nobody; give it a length, or remove it',
    fieldPath: '.notice',
  },
  {
    rule: "!has(self.notify) || has(self.notice) || self.notify.all(n, !has(n.events) || !('Notice' in n.events))",
    message: 'the event Notice needs notice, such as 1d',
    fieldPath: '.notice',
  },
];

export const Spec = Fields(
  'Which objects expire, when, and how they are deleted. An object is matched if all the given fields agree.',
  fields,
  {
    rule: `!${ACTS} || has(self.namespaces) || has(self.namespaceSelector) || has(self.selector) || has(self.names)`,
    message:
      'a policy that deletes or removes finalizers must state its reach: namespaces (["*"] for everywhere) or ' +
      'namespaceSelector; for a cluster-scoped kind, selector or names',
  },
  ...commonRules,
  {
    rule: "!has(self.teardown) || self.targets.exists(t, t.apiVersion == 'v1' && t.kind.lowerAscii() == 'namespace')",
    message: 'teardown empties Namespaces, so targets needs {apiVersion: v1, kind: Namespace}',
    fieldPath: '.teardown',
  },
  {
    rule: `!has(self.keepInUse) || !self.keepInUse || self.targets.all(t, ${IS_USABLE_OR_LEFTOVER})`,
    message: `keepInUse works only for ${USABLE_KINDS.join(', ')} in v1, and for ${LEFTOVERS}`,
    fieldPath: '.keepInUse',
  },
  {
    rule:
      '!has(self.keepInUse) || !self.keepInUse || has(self.notice) || !has(self.ttl) && !has(self.trustMarks) || ' +
      `!self.targets.exists(t, ${isAmong(Object.values(LEFTOVER_KINDS).flat())})`,
    message: 'keepInUse needs a notice for a webhook configuration, an APIService or a binding',
    fieldPath: '.notice',
  },
  {
    rule:
      '!has(self.reclaimVolumes) || !self.reclaimVolumes || ' +
      "self.targets.all(t, t.apiVersion == 'v1' && t.kind.lowerAscii() == 'persistentvolume')",
    message: 'reclaimVolumes works only for the target {apiVersion: v1, kind: PersistentVolume}',
    fieldPath: '.reclaimVolumes',
  },
  {
    rule: '!has(self.ignoreUsesBy) || has(self.keepInUse) && self.keepInUse',
    message: 'ignoreUsesBy needs keepInUse: true',
    fieldPath: '.keepInUse',
  },
);

/** These reach beyond one namespace, or into the operator's own. */
export const CLUSTER_FIELDS = [
  'namespaces',
  'namespaceSelector',
  'teardown',
  'ignoreUsesBy',
  'archive',
  'reclaimVolumes',
] as const;

export const NamespacedSpec = Fields(
  'Which objects of this namespace expire, when, and how they are deleted. An object is matched if all the given fields agree.',
  {
    ...Type.Omit(Spec, [...CLUSTER_FIELDS]).properties,
    keepInUse: Optional(Type.Boolean({ description: `${KEPT_BY_DEFAULT} It cannot be true.` })),
    helm: Optional(Fields(HELM, Type.Omit(Helm, ['outsideKinds']).properties)),
  },
  {
    rule: '!has(self.keepInUse) || !self.keepInUse',
    message: 'true is only for a CleanupPolicy, since that search reaches beyond one namespace',
    fieldPath: '.keepInUse',
  },
  ...commonRules,
);

export type Spec = Type.Static<typeof Spec>;
export type Target = Type.Static<typeof Target>;
export type TeardownStep = Type.Static<typeof TeardownStep>;
export type UsableKind = (typeof USABLE_KINDS)[number];
export type Tool = (typeof TOOLS)[number];
export type NotifyEvent = (typeof NOTIFY_EVENTS)[number];
export type Propagation = NonNullable<Spec['propagationPolicy']>;
