"""The steps of the Action and of the reusable workflow.

    plan      reads the repository       a token; no key, no target code
    ask       calls models               the key; no token, no target code
    test      runs one shard's tests     target code; no key, no token
    report    comments, keeps history    the write token; no key, no target code

With agents or repair turns, `prepare` and `agents` take the place of `test`.

Steps are separate processes that share a `JobFolder`. Between jobs it travels as artifacts.
"""
