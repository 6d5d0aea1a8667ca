// Reads displays a second time, so that their numbers can be stored as the kernel wrote them.
import { type KernelMessage, ServerConnection } from '@jupyterlab/services';

import type { JsonObject } from '../../core/json';
import { parseExact } from '../notebook/json-numbers';

const DISPLAYS = ['display_data', 'update_display_data', 'execute_result'];
/** After the channel, the header, the parent's header and the metadata. */
const CONTENT_PART = 4;

const exactContents = new WeakMap<KernelMessage.IMessage, JsonObject>();

/** For storing only: some numbers in it are those of `parseExact`. */
export function exactContentOf(message: KernelMessage.IMessage): JsonObject {
  return exactContents.get(message) ?? (message.content as JsonObject);
}

export function exactSerializer(): ServerConnection.ISettings['serializer'] {
  const { serializer } = ServerConnection.makeSettings();
  return {
    ...serializer,
    deserialize(data: ArrayBuffer | string, protocol?: string) {
      const message = serializer.deserialize(data as ArrayBuffer, protocol);
      if (DISPLAYS.includes(message.header?.msg_type)) {
        if (typeof data === 'string') {
          const { content } = parseExact(data) as { content: JsonObject };
          exactContents.set(message, content);
        } else if (protocol) {
          exactContents.set(
            message,
            parseExact(contentText(data)) as JsonObject
          );
        }
      }
      return message;
    }
  };
}

/** In the protocol v1.kernel.websocket.jupyter.org, a count and each part's offset come first. */
function contentText(data: ArrayBuffer): string {
  const view = new DataView(data);
  const offset = (part: number) =>
    Number(view.getBigUint64(8 * (part + 1), true));
  return Buffer.from(data).toString(
    'utf8',
    offset(CONTENT_PART),
    offset(CONTENT_PART + 1)
  );
}
