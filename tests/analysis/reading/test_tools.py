"""Each file holds one session: a right answer in 1 s, a wrong one in 0.2 s, and a time-out."""

# ruff: noqa: E501
import numpy as np
import pytest

from popout import ReadOptions, analyze, read_trials
from popout_stimuli.errors import InputError
from popout_stimuli.tables import NamedBytes

EXPORTS = {
    "E-Prime": """odd-1-1.edat2
ExperimentName,Subject,SessionDate,Target[Trial],Distractor,SetSize,Correct,Array.ACC,Array.RESP,Array.RT,Bye.RT,Array.OnsetDelay
odd,1,01-02-2024,cup,hat,4,z,1,z,1000,NULL,3
odd,1,01-02-2024,cup,hat,4,z,0,m,200,NULL,4
odd,1,01-02-2024,cup,hat,8,z,0,,0,NULL,3
odd,1,01-02-2024,NULL,NULL,NULL,NULL,NULL,NULL,NULL,800,NULL
""",
    "Gorilla 1": """Event Index,Participant Public ID,Participant Private ID,Trial Number,Screen Number,Zone Type,Reaction Time,Attempt,Correct,Incorrect,Timed Out,Target,Distractor,SetSize
1,ann,1,BEGIN TASK,,,,,0,1,,,,
2,ann,1,1,1,fixation,500,,0,1,,cup,hat,4
3,ann,1,1,2,response_keyboard,1000,1,1,0,,cup,hat,4
4,ann,1,1,3,timelimit_screen,300,,0,1,1,cup,hat,4
5,ann,1,2,2,response_keyboard,200,1,0,1,,cup,hat,4
6,ann,1,2,2,response_keyboard,900,2,1,0,,cup,hat,4
7,ann,1,3,2,timelimit_screen,5000,,0,1,1,cup,hat,8
END OF FILE
""",
    "Gorilla 2": """Event Index,Participant Private ID,Participant OS,Response Type,Reaction Time,Correct,Spreadsheet: Target,Spreadsheet: Distractor,Spreadsheet: SetSize
1,1,Linux,info,,,,,
2,1,Linux,continue,500,0,cup,hat,4
3,1,Linux,response,1000,1,cup,hat,4
4,1,Linux,response,200,0,cup,hat,4
5,1,Linux,timedOut,5000,0,cup,hat,8
END OF FILE,,,,,,,,
""",
    "OpenSesame": """acc,avg_rt,background,correct_kb,distractor,opensesame_version,response_kb,response_time_kb,setsize,subject_nr,target
100,1000,black,1,hat,4.0.1,z,1000,4,1,cup
50,600,black,0,hat,4.0.1,m,200,4,1,cup
33,2066,black,0,hat,4.0.1,None,5000,8,1,cup
""",
    "lab.js": """sender,sender_type,timestamp,ended_on,duration,correct,target,distractor,setsize
Welcome,html.Screen,2024-01-02T10:00:00Z,response,3000,,,,
Fixation,canvas.Screen,2024-01-02T10:00:01Z,timeout,500,,cup,hat,4
Array,canvas.Screen,2024-01-02T10:00:02Z,response,1000,true,cup,hat,4
Trial,flow.Sequence,2024-01-02T10:00:02Z,completion,1500,,cup,hat,4
Array,canvas.Screen,2024-01-02T10:00:03Z,response,200,false,cup,hat,4
Array,canvas.Screen,2024-01-02T10:00:09Z,timeout,5000,,cup,hat,8
""",
    "jsPsych 5": """rt,target,distractor,correct,trial_type,trial_index,time_elapsed,setsize,PROLIFIC_PID
1000,cup,hat,true,single-stim,0,1500,4,abc
200,cup,hat,false,single-stim,1,2000,4,abc
-1,cup,hat,false,single-stim,2,9000,8,abc
""",
    "PsychoPy": """target,distractor,setSize,trials.thisN,key.keys,key.corr,key.rt,key.started,participant,date,expName,frameRate
cup,hat,4,0,z,1,[1.0],3.1,1,2024_Jan_02_1000,odd,60
cup,hat,4,1,m,0,0.2,5.1,1,2024_Jan_02_1000,odd,60
cup,hat,8,2,None,0,,7.1,1,2024_Jan_02_1000,odd,60
""",
    "R": """"subject" "target" "distractor" "rt_s" "correct" "setsize"
"1" 1 "cup" "hat" 1 TRUE 4
"2" 1 "cup" "hat" 0.2 FALSE 4
"3" 1 "cup" "hat" NA FALSE 8
""",
    "SPSS": """subject;target;distractor;rt_ms;correct;setsize;filter_$
1;cup;hat;1000,00;1,00;4;1
1;cup;hat;200,00;,00;4;1
1;cup;hat; ;,00;8;1
""",
}


def read(text, name="1.txt", **options):
    return read_trials(NamedBytes(name, text.encode("utf-16")), "search", ReadOptions(**options))


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_tools_export_needs_no_options_and_leaves_its_bookkeeping_behind(tool):
    frame = read(EXPORTS[tool]).frame.drop(
        columns=["sender", "trial_type", "filter"], errors="ignore"
    )
    np.testing.assert_equal(frame.pop("rt_s").to_numpy(), [1, 0.2, np.nan])
    assert frame.to_dict("list") == {
        "participant": ["1"] * 3,
        "target": ["cup"] * 3,
        "distractor": ["hat"] * 3,
        "correct": [True, False, False],
        "set_size": ["4", "4", "8"],
    }


def test_of_several_times_the_user_chooses_and_its_own_score_follows():
    text = "Subject,Target,Distractor,Cue.ACC,Cue.RT,Array.ACC,Array.RT\n1,a,b,0,300,1,900\n"
    with pytest.raises(InputError, match=r"several response times: Cue\.RT, Array\.RT"):
        read(text)
    frame = read(text, columns=["rt=Array.RT"]).frame
    assert frame[["rt_s", "correct"]].to_numpy().tolist() == [[0.9, True]]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("odd-1-1.txt", "E-DataAid"),
        ("a.edat3", "E-DataAid"),
        ("a.sav", "SPSS"),
        ("a.RData", "write.csv"),
    ],
)
def test_a_file_that_cannot_be_read_says_what_to_export(tmp_path, name, advice):
    (tmp_path / name).write_text("*** Header Start ***\nSubject: 1\n", "utf-16")
    for source in (tmp_path / name, tmp_path):
        with pytest.raises(InputError, match=advice):
            read_trials(source, "search")


def test_meadows_json_says_what_to_download():
    with pytest.raises(InputError, match="1D MATLAB"):
        read('{"tasks": [{"stimuli": [{"name": "a"}], "rdm": [1]}]}', "Meadows_tree.json")


def test_popouts_own_export_is_taken_as_it_stands():
    frame = read(
        "participant,target,distractor,rt_s,correct,min_rt_ms,age,phase,block,spoiled_by,too_fast,array_ms\n"
        "s,a,b,0,false,80,young,main,0,,true,16\n"
    ).frame
    assert frame.to_numpy().tolist() == [["s", "a", "b", 0, False, 80, "young"]]


def test_a_name_like_a_tools_gives_no_unit():
    with pytest.raises(InputError, match="could be in seconds or in milliseconds"):
        read("subject,target,distractor,key_rt,key_acc\n1,a,b,900,1\n", columns=["rt=key_rt"])


def test_psychopys_loops_are_named_where_they_are_pooled():
    text = "participant,target,distractor,practice.thisN,trials.thisN,key.rt,expName,frameRate\n"
    text += "s,a,b,0,,7,odd,60\ns,a,b,,0,1,odd,60\n"
    assert "several loops (practice.thisN, trials.thisN)" in read(text).warnings[0]
    assert read(text, keep=["trials.thisN!="]).warnings == ()


def test_a_jspsych_screen_that_is_never_answered_is_no_trial_and_others_are_named():
    rows = "s,a,b,null,fixation,1\ns,a,b,1000,search,2\ns,a,b,null,search,3\ns,a,b,400,next,4\n"
    text = "subject,target,distractor,rt,trial_type,time_elapsed\n" + rows * 2
    assert read(text).left_out == {"not a trial": 2, "no response time": 2}
    warnings = analyze("search", NamedBytes("t.csv", text.encode()), splits=10).warnings
    assert any('"trial_type" divides the trials (next, search)' in one for one in warnings)


def test_an_unscored_screen_is_refused_with_the_filter_that_leaves_it_out():
    text = EXPORTS["lab.js"] + "Next,html.Screen,2024-01-02T10:00:10Z,response,400,,cup,hat,4\n"
    with pytest.raises(InputError, match='`keep="correct!="`'):
        read(text)
    assert list(read(text, keep=["correct!="]).frame["rt_s"]) == [1, 0.2]
