"""One file for each verb. `cronsite some-verb` runs the `command` of `some_verb.py`; nothing registers it.

    @verb(examples="cronsite greet Ada")
    @click.argument("name")
    def command(name: str) -> None:
        '''The first line is the verb's line in `cronsite --help`.'''
        reply = Client().request("GET", f"greetings/{segment(name)}")
        if not print_json(reply):
            say(reply["text"])

`cronsite --help` imports every verb, so import anything slow inside the function. Never import Django.

What verbs share, in `cronsite.cli`:

    command    `verb` and `verb_group`, which add --json and examples
    output     `print_json`, `say`, `warn`, `progress`, and `safe` for text that others wrote
    failure    `Failure` and the exit codes; a Failure or ApiError becomes one message or the JSON envelope
    brake      `execute_option` and `brake`, for what cannot be undone
    tables     `print_table` and `print_details`
    times      local and relative times, and durations
    reading    files and secrets that the user gives
"""
