"""XML-RPC at the edge, in Advocate's six steps: an adapter that calls, and a front that is called."""
