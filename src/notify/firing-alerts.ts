import { Loop } from '../queue/loop.ts';
import { DONE, requeueAfter, type Result } from '../queue/result.ts';
import { type Instant, MINUTE, SECOND } from '../runtime/duration.ts';
import { type Alert, alertsIn } from './alertmanager.ts';
import type { Channel } from './channel.ts';
import type { Message } from './message.ts';

/** As Prometheus does. */
const REPEAT_EVERY = MINUTE;
const RETRACT_WITHIN = 2 * SECOND;
const AT_ONCE = 100;

interface Firing {
  readonly alert: Alert;
  /** The uids that it is still true of. */
  readonly uids: Set<string>;
}

/** Alertmanager keeps alerts only in memory. So each is sent again while it fires, and ended once it no longer holds. */
export class FiringAlerts {
  readonly #all = new Set<Firing>();
  /** By the uid of an object, the notice of its deletion. */
  readonly #notices = new Map<string, Firing>();
  readonly #loop = new Loop(() => this.#repeat());

  constructor(
    private readonly channel: () => Channel | undefined,
    private readonly signal: AbortSignal,
  ) {}

  /** A channel has taken this message. */
  add(message: Message): void {
    for (const alert of this.channel()?.repeat ? alertsIn(message, Date.now()) : []) {
      const firing = { alert, uids: new Set(alert.message.objects.map(({ uid }) => uid)) };
      this.#all.add(firing);
      for (const uid of message.event === 'Notice' ? firing.uids : []) {
        this.retract(uid);
        this.#notices.set(uid, firing);
      }
      this.#loop.runSoon(REPEAT_EVERY);
    }
  }

  /** What was announced of this object no longer holds. */
  retract(uid: string): void {
    if (this.#notices.get(uid)?.uids.delete(uid)) this.#loop.runSoon(RETRACT_WITHIN);
    this.#notices.delete(uid);
  }

  stop(): void {
    this.#loop.stop();
  }

  async #repeat(): Promise<Result> {
    const now = Date.now();
    for (const firing of this.#all) if (now >= firing.alert.endsAt) this.#forget(firing);
    const all = [...this.#all];
    for (let first = 0; first < all.length; first += AT_ONCE) {
      const batch = all.slice(first, first + AT_ONCE).map((firing) => ({ firing, alert: asOf(firing, now) }));
      const delivery = await this.channel()?.repeat?.(
        batch.map(({ alert }) => alert),
        this.signal,
      );
      if (delivery?.is !== 'taken') break;
      for (const { firing, alert } of batch) if (alert.endsAt <= now) this.#forget(firing);
    }
    return this.#all.size > 0 ? requeueAfter(REPEAT_EVERY) : DONE;
  }

  #forget(firing: Firing): void {
    this.#all.delete(firing);
    for (const uid of firing.uids) if (this.#notices.get(uid) === firing) this.#notices.delete(uid);
  }
}

function asOf({ alert, uids }: Firing, now: Instant): Alert {
  const { message } = alert;
  if (uids.size === message.objects.length) return alert;
  if (uids.size === 0) return { ...alert, endsAt: now };
  return { ...alert, message: { ...message, objects: message.objects.filter(({ uid }) => uids.has(uid)) } };
}
