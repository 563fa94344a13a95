import * as Type from 'typebox/type';
import { Fields, Namespaces, Text } from './fields.ts';

const { Optional } = Type;

function Time(description: string) {
  const form = '[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][0-9]{2}:[0-9]{2})';
  return Text(description, form, 'a time with a zone, such as 2027-01-05T10:00:00Z', 40);
}

export const FreezeSpec = Fields(
  'While it is in force, no policy deletes, tears down, releases or gives notice in these namespaces.',
  {
    reason: Type.String({ description: "Why, for each policy's status.", minLength: 1, maxLength: 1024 }),
    from: Optional(Time('When it begins. Default: at once.')),
    until: Optional(Time('When it ends. Default: when it is deleted.')),
    namespaces: Optional(
      Namespaces('Where it holds, each Namespace itself included. Default: everywhere, cluster-scoped objects too.'),
    ),
  },
  {
    rule: '!has(self.from) || !has(self.until) || timestamp(self.until) > timestamp(self.from)',
    message: 'must be later than from',
    fieldPath: '.until',
  },
);

export type FreezeSpec = Type.Static<typeof FreezeSpec>;
