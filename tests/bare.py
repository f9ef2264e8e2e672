"""Running a SavedModel as TF Serving does: in a fresh graph and session, with no Keras."""

import tensorflow as tf


def run_in_session(folder, feed):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        meta = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
        functions = meta.graph_def.library.function
        ops = {
            node.op for node in [*meta.graph_def.node, *(n for f in functions for n in f.node_def)]
        }
        assert not [op for op in ops if "PyFunc" in op or "cudnn" in op.lower()]
        signature = meta.signature_def["serving_default"]
        assert set(signature.inputs) == set(feed)
        return session.run(
            {name: tensor.name for name, tensor in signature.outputs.items()},
            {signature.inputs[name].name: value for name, value in feed.items()},
        )
