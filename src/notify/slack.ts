import type { Message } from './message.ts';
import { wordingOf } from './wording.ts';

/**
 * Mattermost shows `text`. Slack keeps that for the notification and shows the block, where `verbatim` stops it from
 * making a link of whatever looks like an address, as `workflows.argoproj.io/build` does.
 */
export function slackMessage(message: Message) {
  const { summary, description } = wordingOf(message);
  const text = `${summary}\n${description}`;
  return {
    text,
    blocks: [{ type: 'section', text: { type: 'mrkdwn', text, verbatim: true } }],
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
  };
}
