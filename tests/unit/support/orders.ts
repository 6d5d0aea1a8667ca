/** Every order of every subset: messages that arrive in any order, or not at all. */
export function* ordersOf<T>(messages: readonly T[]): Generator<T[]> {
  yield [];
  for (const first of messages) {
    for (const rest of ordersOf(messages.filter(each => each !== first))) {
      yield [first, ...rest];
    }
  }
}
