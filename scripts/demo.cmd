@call "%~dp0python.cmd" "%~dp0run.py" demo %*
