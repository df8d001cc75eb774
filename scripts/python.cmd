@rem python.org installs py, and conda and the Store install python.
@setlocal
@set interpreter=py -3
@py -3 -c "" >nul 2>nul
@if errorlevel 1 set interpreter=python.exe
@%interpreter% %*
