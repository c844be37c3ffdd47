import shlex


def words_of(command):
    """As a shell would split it, but that a backslash, as in a Windows path, is only itself."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = lexer.escape = ""
    return list(lexer)
