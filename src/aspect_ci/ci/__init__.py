"""The steps of the Action and of the reusable workflow.

    plan      reads the repository          a token that can read; no key, no target code
    ask       calls models                  the key; no token, no target code
    prepare   sets up the machine           neither
    test      runs one shard's tests        target code; no token, and a key only for agents
    report    comments and keeps history    the write token; no key, no target code

Steps are separate processes that share a `Folder`. Between jobs it travels as artifacts.
"""
