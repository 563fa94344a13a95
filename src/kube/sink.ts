import type { ApiObject } from './resource.ts';

/** Hears what a reflector finds. */
export interface Sink {
  readonly beginList?: () => void;
  readonly put?: (object: ApiObject) => void;
  /** Whatever was not put since `beginList` is gone. */
  readonly endList?: () => void;
  readonly remove: (object: ApiObject) => void;
  /** `synced` or `error` has changed. */
  readonly syncChanged: () => void;
  /** An attempt has failed, perhaps just as the last one did. */
  readonly failed?: () => void;
}
