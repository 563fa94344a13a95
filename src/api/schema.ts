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
  return Text(`${hint}. ${description}`, `(label|annotation):${KEY}`, hint, 328);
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
  stuckAfter: Optional(Duration('How long past its deletionTimestamp an object is pending, not stuck. Default 5m.')),
  remove: Optional(
    Type.Array(Removal, {
      description:
        'Finalizers to remove from terminating objects that are matched, or that hold up one that is. ' +
        'Removing a finalizer can leak whatever its controller would have cleaned up.',
      maxItems: 16,
      rules: [{ rule: 'self.all(a, self.exists_one(b, a.name == b.name))', message: 'names a finalizer twice' }],
    }),
  ),
});

const KeepLast = Fields('Keeps the newest objects of each group, however old. Needs ttl; use 0s for a count alone.', {
  count: Count('How many to keep: those whose clock started last, or that rank highest.', 1),
  by: Optional(
    Text(
      'What forms a group within one kind and namespace: namespace (default), owner or label:KEY.',
      `namespace|owner|label:${KEY}`,
      'namespace, owner or label:KEY',
      323,
    ),
  ),
  rankBy: Optional(Place('The highest whole numbers there are kept, and so is an object without one.')),
});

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
      description: 'Each starts when nothing of an earlier one is left.',
      minItems: 1,
      maxItems: 8,
    }),
    timeout: Optional(
      Duration('How long to wait for a deletion before the remaining steps are skipped. Default: for ever.'),
    ),
  },
);

const Archive = Fields(
  'Stores a copy of the object and of what it takes along before each DELETE, for kubesweep restore.',
  {
    keepFor: Duration('How long a record is kept, and a volume held, after the object has gone.'),
    volumes: Optional(
      Choice('Retain (default) holds the volume of each claim that goes, with its data. Delete lets it go at once.', [
        'Retain',
        'Delete',
      ]),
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
        "The kinds that may be deleted outside the release's namespace. A release with any other there is kept as WouldOrphan. " +
        'Whoever may write Secrets in that namespace can forge a release.',
      maxItems: 32,
    }),
  ),
  skipHooks: Optional(
    Type.Boolean({ description: 'No hook is ever run. Unless this is true, a release with delete hooks is kept.' }),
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

const Limits = Fields('Guard rails.', {
  deletesPerMinute: Optional(Count('An even pace for this policy.', 1)),
  haltAbove: Optional(
    Count(
      'While more objects than this are due, failed, up for finalizer removal, or expired and waiting for a notice, touch none.',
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
    description: 'The kinds to look at, built in or custom. Helm releases are {apiVersion: helm.sh/v1, kind: Release}.',
    minItems: 1,
    maxItems: 32,
  }),
  namespaces: Optional(Namespaces('The namespaces to look in. A protected one is reached only by its exact name.')),
  namespaceSelector: Optional(LabelSelector('The labels of the namespaces to look in.')),
  selector: Optional(LabelSelector('The labels that an object must have.')),
  names: Optional(Globs('The names that an object may have.', 'A-Za-z0-9._:@+=-', 'one name or glob, such as tmp-*')),
  ownerless: Optional(Type.Boolean({ description: 'If true, match only objects with no ownerReferences.' })),
  where: Optional(
    Type.String({
      description: 'A CEL expression over `object` that gives a boolean. An object that it fails on is kept.',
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
  ttl: Optional(Duration('How long an object lives after its clock starts, such as 90m or 7d.')),
  maxTtl: Optional(Duration('The longest that a time mark can make it live. Needs ttl, and is no shorter.')),
  trustMarks: Optional(
    Type.Array(Choice('A tool.', TOOLS), {
      description: 'The tools whose marks may cause or hasten a deletion. Any mark may postpone one.',
      maxItems: 8,
    }),
  ),
  since: Optional(
    Text(
      'Where the clock starts: creation, completion, lastDeploy, annotation:KEY, condition:TYPE=STATUS or field:a.b.c. ' +
        'Default: creation, but a Job, or a Pod of one, stays until it has finished. For a Helm release: lastDeploy.',
      `creation|completion|annotation:${KEY}|condition:${KEY}=(True|False|Unknown)|field:[A-Za-z0-9_-]+([.][A-Za-z0-9_-]+)*|lastDeploy`,
      'creation, completion, lastDeploy, annotation:KEY, condition:TYPE=True (or False, Unknown) or field:a.b.c',
      512,
    ),
  ),
  keepLast: Optional(KeepLast),
  keepInUse: Optional(
    Type.Boolean({
      description:
        `${KEPT_BY_DEFAULT} If true, keep whatever anything uses, and ttl means "unused for this long"; ` +
        `for ${USABLE_KINDS.join(', ')} and, with a notice, ${LEFTOVERS}.`,
    }),
  ),
  ignoreUsesBy: Optional(
    Type.Array(IgnoredKind, {
      description: 'Kinds whose references do not count as a use, and that need not be readable. Needs keepInUse.',
      maxItems: 64,
    }),
  ),
  schedule: Optional(
    Text(
      'When sweeps start: five-field cron, or @hourly and its kin. By default, as soon as an object falls due.',
      `[ \\t]*(${CRON})[ \\t\\n]*`,
      'five cron fields, as in "0 3 * * *", or one of @hourly, @daily, @weekly, @monthly and @yearly',
    ),
  ),
  timeZone: Optional(
    Text('The IANA zone of the schedule. Default UTC.', '[A-Za-z][A-Za-z0-9_+/-]*', 'a zone such as Europe/Berlin', 64),
  ),
  window: Optional(Duration('How long after each tick deletes may be sent. Needs schedule. Default: until done.')),
  warnBefore: Optional(Duration('How long before it is due an object gets one Warning event, ExpiringSoon.')),
  notice: Optional(
    Duration("How long an object must carry this policy's notice, an annotation, before it is deleted."),
  ),
  owner: Optional(Place('Who to tell. It is read on the object, else on its Namespace.')),
  notify: Optional(
    Type.Array(Route, {
      description: 'Where messages go.',
      maxItems: 8,
      rules: [{ rule: 'self.all(a, self.exists_one(b, a.channel == b.channel))', message: 'names a channel twice' }],
    }),
  ),
  contact: Optional(
    Type.String({
      description: 'Where to ask, such as a link or a chat channel. It ends each message.',
      minLength: 1,
      maxLength: 256,
    }),
  ),
  propagationPolicy: Optional(
    Choice('What becomes of dependents. Default Background: they are deleted after their owner.', PROPAGATIONS),
  ),
  cascadeKinds: Optional(
    Type.Array(Target, {
      description:
        'Further kinds to search for what a deletion takes along. Pods, claims, volumes, workloads and the targets always are. ' +
        'Default: every kind for a Namespace, a CRD or a custom kind; ConfigMaps and Secrets under keepInUse: true; else none.',
      maxItems: 32,
    }),
  ),
  archive: Optional(Archive),
  reclaimVolumes: Optional(
    Type.Boolean({
      description:
        'For PersistentVolumes. If true, ttl runs from when a volume became Released, and then its reclaim policy ' +
        'is set to Delete in place of a DELETE. That destroys its data, and frees its disk.',
    }),
  ),
  teardown: Optional(Teardown),
  helm: Optional(Helm),
  finalizers: Optional(Finalizers),
  limits: Optional(Limits),
  includeGitOpsManaged: Optional(Type.Boolean({ description: 'If true, also delete what Argo CD or Flux manages.' })),
  dryRun: Optional(Type.Boolean({ description: 'If true, judge and report, but write to no target.' })),
  suspend: Optional(Type.Boolean({ description: 'If true, as dryRun, and no sweep is scheduled.' })),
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
      'a policy that deletes or releases must state its reach: namespaces (["*"] for everywhere) or ' +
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
