// Keeps `window.rerunState` at "requested", "started" or "finished" for the last user action.
//
// Streamlit's `data-test-script-state` attribute stays "notRunning" from a widget's change until
// the server replies, so it cannot show that a rerun is pending. The WebSocket's messages can.
// `protocol` holds the protobuf field numbers and the status that are needed to read them.
(protocol) => {
  // Map each top-level field number of a protobuf message to its integer or its bytes.
  const decodeFields = (bytes) => {
    const fields = new Map();
    let offset = 0;
    const readVarint = () => {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        const byte = bytes[offset++];
        value += (byte & 127) * scale;
        if (!(byte & 128)) return value;
      }
    };
    while (offset < bytes.length) {
      const tag = readVarint();
      const wireType = tag & 7;
      if (wireType === 0) {
        fields.set(tag >> 3, readVarint());
      } else {
        const byteCount = { 1: 8, 5: 4 }[wireType] ?? readVarint();
        fields.set(tag >> 3, bytes.subarray(offset, (offset += byteCount)));
      }
    }
    return fields;
  };

  window.rerunState = "requested";
  window.WebSocket = class extends WebSocket {
    constructor(...args) {
      super(...args);
      this.addEventListener("message", (event) => {
        const fields = decodeFields(new Uint8Array(event.data));
        const status = fields.get(protocol.scriptFinished);
        const isFinished = status !== undefined && status !== protocol.finishedEarly;
        if (fields.has(protocol.newSession)) window.rerunState = "started";
        else if (isFinished && window.rerunState === "started") window.rerunState = "finished";
      });
    }

    send(bytes) {
      const request = decodeFields(bytes).get(protocol.rerunScript);
      // The server does not answer a timed rerun of a fragment that no longer exists.
      if (request && !decodeFields(request).get(protocol.isAutoRerun)) {
        window.rerunState = "requested";
      }
      super.send(bytes);
    }
  };
}
