import * as Type from 'typebox/type';
import { Fields, Namespaces, Text } from './fields.ts';

const { Optional } = Type;

function Time(description: string) {
  const form = '[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][0-9]{2}:[0-9]{2})';
  return Text(description, form, 'a time with a zone, such as 2027-01-05T10:00:00Z', 40);
}

export const FreezeSpec = Fields(
  'While it is in force, no policy deletes, tears down, removes a finalizer or gives notice in these namespaces.',
  {
    reason: Type.String({
      description: "Why nothing may be deleted. It shows in each policy's status, and every user can read it.",
      minLength: 1,
      maxLength: 1024,
    }),
    from: Optional(Time('When the freeze begins, as a time with a zone. Default: at once.')),
    until: Optional(Time('When the freeze ends. Default: when it is deleted.')),
    namespaces: Optional(
      Namespaces(
        'The namespaces in which the freeze holds. Without them it holds everywhere, also for cluster-scoped objects.',
      ),
    ),
  },
  {
    rule: '!has(self.from) || !has(self.until) || timestamp(self.until) > timestamp(self.from)',
    message: 'must be later than from',
    fieldPath: '.until',
  },
);

export type FreezeSpec = Type.Static<typeof FreezeSpec>;
